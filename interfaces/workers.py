"""More processes that serve on the first one's socket. Each is a node of its own, and ends with its parent."""

import asyncio
import socket
import sys
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress

import msgspec
import structlog

from .wiring import Site

_RESTART_SECONDS = 1
_STOP_SECONDS = 20

_log = structlog.get_logger()


class Assignment(msgspec.Struct):
    """It comes on stdin, as the settings may hold a password. The end of stdin means stop."""

    folder: str
    settings: dict[str, object]
    listener: int


class Workers:
    def __init__(self, site: Site, listener: socket.socket) -> None:
        self._listener = listener.fileno()
        self._count = site.settings.workers - 1
        self._assignment = Assignment(str(site.folder), msgspec.structs.asdict(site.settings), self._listener)
        self._stopping = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncGenerator[None]:
        keepers = [asyncio.create_task(self._keep_one()) for _ in range(self._count)]
        try:
            yield
        finally:
            self.stop()
            await asyncio.gather(*keepers)

    def stop(self) -> None:
        self._stopping.set()

    async def _keep_one(self) -> None:
        stopping = asyncio.ensure_future(self._stopping.wait())
        while not self._stopping.is_set():
            # Its own session, so that Ctrl-C reaches only the parent, which then stops it in good order.
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", f"{__package__}.server"),
                stdin=asyncio.subprocess.PIPE,
                pass_fds=[self._listener],
                start_new_session=True,
            )
            assert process.stdin is not None
            process.stdin.write(msgspec.json.encode(self._assignment) + b"\n")
            ended = asyncio.ensure_future(process.wait())
            await asyncio.wait([ended, stopping], return_when=asyncio.FIRST_COMPLETED)
            process.stdin.close()
            if not self._stopping.is_set():
                _log.warning("a worker ended and will be replaced", pid=process.pid, status=process.returncode)
                await asyncio.wait([stopping], timeout=_RESTART_SECONDS)
            elif not (await asyncio.wait([ended], timeout=_STOP_SECONDS))[0]:
                with suppress(ProcessLookupError):
                    process.kill()
