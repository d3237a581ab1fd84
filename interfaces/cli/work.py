"""`callboard work`."""

import asyncio
import re
import signal
import time
from contextlib import suppress

import click

from ...domain.errors import Invalid
from ...domain.values import Role
from ..runner import runner
from ..runner.process import CannotStart
from .connection import Connection, connected
from .options import choice
from .output import note, one_line

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
_LONGEST_LEASE = 3600
_PATIENCE_SECONDS = 5
_ECHO_SECONDS = 0.5


def _seconds(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)([smh]?)", text)
    if found is None or not float(found[1]):
        raise click.BadParameter("give a time above zero, such as 90, 90s, 30m or 2h.")
    return float(found[1]) * _UNITS[found[2]]


def _say(news: str) -> None:
    # The terminal may be gone, and the tasks must still be released.
    with suppress(OSError):
        note(f"{time.strftime('%H:%M:%S')} {one_line(news)}")


def _cancel_on_signals(running: asyncio.Task[None]) -> list[signal.Signals]:
    """The list gets the signals as they come."""
    received: list[signal.Signals] = []

    def stop(how: signal.Signals) -> None:
        received.append(how)
        running.cancel()
        # A second Ctrl-C kills. Not at once, as a wrapper may pass on the same Ctrl-C that the terminal sent.
        loop.call_later(_ECHO_SECONDS, signal.signal, signal.SIGINT, signal.SIG_DFL)

    loop = asyncio.get_running_loop()
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, a hang-up stays ignored.
        if each is not signal.SIGHUP or signal.getsignal(each) is not signal.SIG_IGN:
            loop.add_signal_handler(each, stop, each)
    return received


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("-p", "--project", metavar="KEY", help="Take work from this project only.")
@click.option(
    "--role",
    "roles",
    type=choice(Role),
    multiple=True,
    help="Take this role's work only. May be repeated. [default: all of the agent's]",
)
@click.option("--concurrency", type=click.IntRange(1, 256), default=1, metavar="N", help="Run N tasks at a time.")
@click.option("--timeout", callback=_seconds, metavar="TIME", help="Stop a command after this long, such as 30m.")
@click.option("--lease", callback=_seconds, default="60s", metavar="TIME", help="The lease to ask for. [default: 60s]")
@click.option("--once", is_flag=True, help="Run one task, then exit.")
@click.option("--worktree", is_flag=True, help="Give each task its own git worktree and branch.")
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
@connected
async def work(
    connection: Connection,
    command: tuple[str, ...],
    project: str | None,
    roles: tuple[str, ...],
    concurrency: int,
    timeout: float | None,
    lease: float,
    once: bool,
    worktree: bool,
) -> None:
    """Run a command for each task, as an agent.

    COMMAND gets the task on stdin, and `callboard task ...` needs no flags inside it. Exit status 0 asks for done;
    any other gives the task back, to be tried again. Cancelling the task stops the command.

    \b
    Examples:
      callboard work -- claude -p
      callboard work --concurrency 3 --worktree --timeout 30m -- codex exec -
      callboard work --role reviewer -- ./review.sh
    """
    if lease > _LONGEST_LEASE:
        raise Invalid("--lease may be at most 1h. The runner renews it for as long as the command runs.")
    connection.server()
    chosen = [role for role in Role if role in roles]
    options = runner.Options(command, project, chosen, concurrency, lease, timeout, once, worktree)
    async with connection.client(_PATIENCE_SECONDS) as client:
        running = asyncio.create_task(runner.run(client, connection.secret(), options, _say))
        received = _cancel_on_signals(running)
        try:
            with suppress(asyncio.CancelledError):
                await running
        except CannotStart as error:
            raise Invalid(str(error)) from error
    if signal.SIGINT in received:
        raise click.Abort
