"""Sends a JSON answer in one piece. uvicorn writes head and body apart: two system calls, and two packets."""

import asyncio
from typing import Any, cast

from .heads import BoundedHeads

_JSON_HEAD = b"\r\ncontent-type: application/json\r\n"


class _Joining:
    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        # No JSON answer is streamed, so its body comes next, or else the end of the answer.
        if not self._head and data.startswith(b"HTTP/1.1 200 ") and _JSON_HEAD in data:
            self._head = data
        else:
            head, self._head = self._head, b""
            self._transport.write(head + data)

    def flush(self) -> None:
        if self._head:
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class WholeAnswers(BoundedHeads):
    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        self._joining = _Joining(transport)
        self.transport = cast(asyncio.Transport, self._joining)

    def on_response_complete(self) -> None:
        self._joining.flush()
        super().on_response_complete()
