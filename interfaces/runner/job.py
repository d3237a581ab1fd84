"""One claim, from starting the command to telling the board how it went."""

import asyncio
import os
import tempfile
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..client import AddLink, BoardError, Claim, Client, LinkKind, Loss, Outcome, UpdateTask, WorkKind
from . import groundwork, process
from .output import Output
from .process import CannotStart
from .prompt import prompt
from .report import Report
from .worktrees import Worktree, Worktrees

PROGRESS_SECONDS = 2.0
_LOOK_SECONDS = 0.25
_PARTING_SECONDS = 5.0
_LAST_LINES = 10
# The command has had its say, and may still be tidying up.
_CONCLUDED = (Outcome.DONE, Outcome.FAILED, Outcome.PLANNED, Outcome.REVIEWED)


@dataclass(frozen=True)
class Setup:
    """What all jobs of a runner share."""

    client: Client
    secret: str
    command: list[str]
    environment: dict[str, str]
    timeout: float | None
    worktrees: Worktrees | None
    say: Callable[[str], None]


class Job:
    def __init__(self, setup: Setup, claim: Claim) -> None:
        self._setup, self._claim, self._output = setup, claim, Output(setup.secret)
        self._report = Report(setup.client, claim, self._output, self._say)
        self._shown = ""

    def _say(self, news: str) -> None:
        self._setup.say(f"{self._claim.task.key} {news}")

    async def run(self) -> None:
        try:
            end = await self._run_command()
        except CannotStart:
            await self._claim.leave("The runner could not start its command.")
            raise
        except asyncio.CancelledError:
            await _briefly(asyncio.create_task(self._report.stopped("the runner was stopped")))
            raise
        if isinstance(end, Loss):
            await _briefly(asyncio.create_task(self._report.stopped(end.message)))
            return
        self._show_ending()
        # The work is done or spent, so its report waits for as long as the board is away, and outlives a Ctrl-C.
        reporting = asyncio.create_task(self._report.exited(end))
        try:
            await asyncio.shield(reporting)
        except asyncio.CancelledError:
            await _briefly(reporting)
            raise

    async def _run_command(self) -> int | Loss | None:
        """The exit status, or the loss that stopped the command; None for the timeout."""
        setup, claim = self._setup, self._claim
        worktree = await self._worktree()
        folder = worktree.folder if worktree else None
        if claim.loss:
            return claim.loss
        self._say(f"{claim.kind} started: {claim.task.title}")
        with _lease_file(claim, self._say) as lease_file:
            environment = setup.environment | {
                "CALLBOARD_TASK": claim.task.key,
                "CALLBOARD_LEASE_TOKEN": claim.token,
                "CALLBOARD_LEASE_FILE": str(lease_file),
                **({"PWD": str(folder)} if folder else {}),
            }
            stdin = prompt(claim, worktree).encode()
            async with process.running(setup.command, folder, environment, stdin, self._output.take) as status:
                loss, progress = asyncio.create_task(self._must_stop()), asyncio.create_task(self._show_progress())
                try:
                    await asyncio.wait([status, loss], timeout=setup.timeout, return_when=asyncio.FIRST_COMPLETED)
                    return status.result() if status.done() else loss.result() if loss.done() else None
                finally:
                    loss.cancel()
                    progress.cancel()

    async def _worktree(self) -> Worktree | None:
        if self._setup.worktrees is None:
            return None
        task = self._claim.task
        builds_on = await groundwork.keys_under(self._setup.client, self._claim)
        worktree = await self._setup.worktrees.of(task.key, builds_on)
        for branch, why in worktree.unmerged.items():
            self._say(f"starts without {branch}, as {why}")
        try:
            await self._claim.send(AddLink(id=task.id, kind=LinkKind.SESSION, ref=worktree.branch, title="git branch"))
        except BoardError as error:
            self._say(f"is not linked to its branch: {error}")
        return worktree

    async def _must_stop(self) -> Loss:
        loss = await self._claim.lost()
        if loss.by_holder and loss.outcome in _CONCLUDED:
            await asyncio.Event().wait()
        return loss

    def _show_ending(self) -> None:
        """The result or the error, which a quick command gives before any progress is shown."""
        lines = self._output.ending().splitlines()[-_LAST_LINES:]
        if lines != [self._shown]:
            for line in lines:
                self._say(f"| {line}")

    async def _show_progress(self) -> None:
        claim, size = self._claim, 0
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            if size == self._output.size:
                continue
            size, line = self._output.size, self._output.last_line()
            if line and line != self._shown:
                self._shown = line
                self._say(f"| {line}")
                # A reviewer may not edit the task.
                if claim.kind is not WorkKind.REVIEW and claim.loss is None:
                    with suppress(BoardError):
                        await claim.send(UpdateTask(id=claim.task.id, progress=line))
                await asyncio.sleep(PROGRESS_SECONDS - _LOOK_SECONDS)


async def _briefly(report: asyncio.Task[None]) -> None:
    with suppress(BoardError, TimeoutError):
        await asyncio.wait_for(report, _PARTING_SECONDS)


@contextmanager
def _lease_file(claim: Claim, say: Callable[[str], None]) -> Generator[Path]:
    """A running command's environment cannot change, but its lease token does if the task is claimed again."""

    def write(token: str) -> None:
        path.with_suffix(".new").write_text(token)
        os.replace(path.with_suffix(".new"), path)

    def rewrite(token: str) -> None:
        write(token)
        say("was claimed again, as its lease had lapsed")

    with tempfile.TemporaryDirectory(prefix="callboard-") as folder:
        path, before = Path(folder, "lease"), claim.on_new_token
        write(claim.token)
        claim.on_new_token = rewrite
        try:
            yield path
        finally:
            claim.on_new_token = before
