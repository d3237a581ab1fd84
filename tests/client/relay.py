"""A TCP relay in front of a test's server, which can hold answers back or be cut."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit


class Relay:
    def __init__(self, url):
        self._port = urlsplit(url).port
        self._carrying = set()
        self._hold = None
        self._go = asyncio.Event()
        self.holding = asyncio.Event()
        self.is_cut = False

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()
        await asyncio.gather(*self._carrying, return_exceptions=True)

    def hold(self, marker):
        """Hold back the next answer that has these bytes in it."""
        self._hold = marker

    def let_go(self):
        self._go.set()

    def drop(self):
        """Drop every connection, with what is held back."""
        for each in self._carrying:
            each.cancel()

    def cut(self):
        self.is_cut = True
        self.drop()

    async def _serve(self, near_in, near_out):
        if self.is_cut:
            return near_out.close()
        far_in, far_out = await asyncio.open_connection("127.0.0.1", self._port)
        both = asyncio.gather(self._carry(near_in, far_out, False), self._carry(far_in, near_out, True))
        self._carrying.add(both)
        with suppress(asyncio.CancelledError):
            await both
        near_out.close()
        far_out.close()
        return self._carrying.discard(both)

    async def _carry(self, reader, writer, answers):
        with suppress(ConnectionError):
            while data := await reader.read(1 << 20):
                if answers and self._hold and self._hold in data:
                    self._hold = None
                    self.holding.set()
                    await self._go.wait()
                writer.write(data)
        writer.close()
