"""Runs one command in a process group of its own, and ends that group when the runner hangs up.

A program of its own, `python supervisor.py FD COMMAND...`, which needs the standard library only. FD is a socket to
the runner. The kernel closes it however the runner dies, on Linux and macOS alike. It is sent a line with the
command's process id, or with why it cannot start; and, once the whole group is gone, a line with the exit status.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

GRACE_SECONDS = 1.0
_POLL_SECONDS = 0.02
_OUTPUT = "CALLBOARD_OUTPUT"


def _stdout() -> str:
    found = os.fstat(1)
    return f"{found.st_dev}:{found.st_ino}"


def is_captured() -> bool:
    """Whether this process prints straight into a command's output, and not into a pipe or file of the command's."""
    return _OUTPUT in os.environ and os.environ[_OUTPUT] == _stdout()


def end_group(group: int) -> None:
    # macOS refuses to signal a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGTERM)
        ends = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < ends:
            time.sleep(_POLL_SECONDS)
            os.killpg(group, 0)
        os.killpg(group, signal.SIGKILL)


def _supervise(runner: socket.socket, command: list[str]) -> None:
    def tell(news: object) -> None:
        with suppress(OSError):
            runner.sendall(f"{news}\n".encode())

    def hang_up(*_: object) -> None:
        with suppress(OSError):
            runner.shutdown(socket.SHUT_RD)

    def reap() -> None:
        child.wait()
        hang_up()

    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, hang_up)
    try:
        child = subprocess.Popen(command, env=os.environ | {_OUTPUT: _stdout()}, start_new_session=True)
    except OSError as error:
        tell(error.strerror)
        return
    tell(child.pid)
    threading.Thread(target=reap).start()
    with suppress(OSError):
        runner.recv(1)
    end_group(child.pid)
    tell(child.wait())


if __name__ == "__main__":
    _supervise(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
