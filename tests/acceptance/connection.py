"""One HTTP connection with nothing on top: quick enough for crowds, and able to hang up at a chosen moment."""

import asyncio
import json
import re
from contextlib import asynccontextmanager


class Connection:
    def __init__(self, reader, writer, secret):
        self._reader, self._writer, self._secret = reader, writer, secret

    def send(self, path, body):
        content = json.dumps(body)
        self._writer.write(
            f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {self._secret}\r\n"
            "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(content)}\r\n\r\n{content}".encode()
        )

    async def receive(self):
        head = await self._reader.readuntil(b"\r\n\r\n")
        length = int(re.search(rb"(?i)content-length: (\d+)", head)[1])
        return int(head.split()[1]), json.loads(await self._reader.readexactly(length))

    async def post(self, path, **body):
        self.send(f"/v1{path}", body)
        return await self.receive()


@asynccontextmanager
async def connection(caller):
    reader, writer = await asyncio.open_connection(caller.http.base_url.host, caller.http.base_url.port)
    try:
        yield Connection(reader, writer, caller.secret)
    finally:
        writer.close()
