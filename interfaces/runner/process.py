"""One run of the command, under its supervisor."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from . import supervisor

_DRAIN_SECONDS = 0.5


class CannotStart(Exception):
    """No task is to blame, so the runner stops."""


def locate(command: Sequence[str]) -> list[str]:
    """The command with its program's full path, which holds in a worktree too."""
    program = shutil.which(command[0])
    if program is None:
        raise CannotStart(f'Cannot run "{command[0]}": no such program is found, or it is not executable.')
    return [os.path.abspath(program), *command[1:]]


class _Sink(asyncio.Protocol):
    def __init__(self, take: Callable[[bytes], None]) -> None:
        self._take, self.closed = take, asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self._take(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


@asynccontextmanager
async def running(
    command: Sequence[str],
    folder: Path | None,
    environment: dict[str, str],
    stdin: bytes,
    take: Callable[[bytes], None],
) -> AsyncGenerator[asyncio.Task[int]]:
    """Gives the exit status to come, negative for a signal. On leaving, the whole process group is gone.

    `take` gets stdout and stderr as they come. The pipes are not asyncio.subprocess's, whose `wait` would hang on a
    daemon that has left the group and kept them open.
    """
    loop, sink = asyncio.get_running_loop(), _Sink(take)
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            parent = _start_supervisor(theirs.fileno(), command, folder, environment)
        news, line = await asyncio.open_connection(sock=ours)
        output, _ = await loop.connect_read_pipe(lambda: sink, parent.stdout)
        prompt, _ = await loop.connect_write_pipe(asyncio.Protocol, parent.stdin)
        prompt.write(stdin)
        prompt.close()
        status = asyncio.create_task(_exit_status(news, command[0]))
        try:
            yield status
        finally:
            with suppress(OSError):
                line.write_eof()
            try:
                await asyncio.wait([status])
                await asyncio.to_thread(parent.wait)
                with suppress(TimeoutError):
                    await asyncio.wait_for(sink.closed.wait(), _DRAIN_SECONDS)
            finally:
                if prompt.get_write_buffer_size():
                    prompt.abort()
                output.close()
                line.close()


def _start_supervisor(
    socket_fd: int, command: Sequence[str], folder: Path | None, environment: dict[str, str]
) -> subprocess.Popen[bytes]:
    try:
        # In a session of its own, it outlives a kill of the runner's whole group.
        return subprocess.Popen(
            [sys.executable, "-I", "-S", supervisor.__file__, str(socket_fd), *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=folder,
            env=environment,
            pass_fds=[socket_fd],
            start_new_session=True,
        )
    except OSError as error:
        raise CannotStart(f'Cannot run "{command[0]}": {error}.') from error


async def _exit_status(news: asyncio.StreamReader, program: str) -> int:
    first = (await news.readline()).decode().strip()
    if not first.isdecimal():
        raise CannotStart(f'Cannot run "{program}": {first or "its supervisor died"}. If it is a script, check line 1.')
    if status := await news.readline():
        return int(status)
    # The supervisor was killed, so its last job falls to us.
    await asyncio.to_thread(supervisor.end_group, int(first))
    return -signal.SIGKILL
