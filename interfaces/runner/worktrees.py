"""A git worktree and a branch for each task."""

import asyncio
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from .process import CannotStart

# The runner makes the merge commits, also where git has not been told who its user is.
_AS_RUNNER = ("-c", "user.name=callboard", "-c", "user.email=callboard@localhost")


async def _git(*arguments: str | Path, check: bool = True) -> str | None:
    """What git printed; None if it failed and `check` is off."""
    try:
        done = await asyncio.to_thread(
            subprocess.run,
            ["git", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            # Ctrl-C must not leave half a checkout.
            start_new_session=True,
        )
    except OSError as error:
        raise CannotStart(f"--worktree needs git: {error.strerror}.") from error
    if done.returncode and check:
        raise CannotStart(f"Cannot make a worktree. git says: {done.stderr.strip()}")
    return None if done.returncode else done.stdout.removesuffix("\n")


def _branch_of(task_key: str) -> str:
    return f"callboard/{task_key}"


async def _exists(branch: str) -> bool:
    return await _git("rev-parse", "--verify", f"refs/heads/{branch}", check=False) is not None


@dataclass
class Worktree:
    folder: Path
    branch: str
    merged: list[str] = field(default_factory=list[str])
    """The other tasks' branches that this one holds."""
    unmerged: dict[str, str] = field(default_factory=dict[str, str])
    """Those that it lacks, and why."""

    async def take_in(self, other: str) -> None:
        """A merge that fails is undone, and left to the command."""
        ref = f"refs/heads/{other}"
        if await self._git("merge-base", "--is-ancestor", ref, "HEAD") is not None:
            self.merged.append(other)
        elif not await self._is_at_rest():
            self.unmerged[other] = "the worktree holds unfinished work"
        elif await self._git(*_AS_RUNNER, "merge", "--ff", "-m", f"Merge {other}", ref) is not None:
            self.merged.append(other)
        else:
            files = await self._git("diff", "--name-only", "--diff-filter=U")
            await self._git("merge", "--abort")
            self.unmerged[other] = f"it conflicts in {', '.join(files.splitlines())}" if files else "git refused"

    async def _is_at_rest(self) -> bool:
        """Undoing a merge must not undo what an earlier attempt has left."""
        return (
            await self._git("symbolic-ref", "HEAD") == f"refs/heads/{self.branch}"
            and await self._git("status", "--porcelain", "--untracked-files=no") == ""
            and await self._git("rev-parse", "--verify", "MERGE_HEAD") is None
        )

    async def _git(self, *arguments: str) -> str | None:
        return await _git("-C", self.folder, *arguments, check=False)


class Worktrees:
    """They lie beside the checkout, where its own tools do not see them and agents are allowed to write."""

    def __init__(self, checkout: Path) -> None:
        self._home = checkout.with_name(f"{checkout.name}.worktrees")
        self._one_at_a_time = asyncio.Lock()

    @classmethod
    async def here(cls) -> Self:
        checkout = await _git("rev-parse", "--show-toplevel", check=False)
        if checkout is None or await _git("rev-parse", "--verify", "HEAD", check=False) is None:
            raise CannotStart("--worktree needs a git checkout with at least one commit. Start the runner in one.")
        return cls(Path(checkout))

    async def of(self, task_key: str, builds_on: Sequence[str]) -> Worktree:
        """As an earlier attempt left it or else new from HEAD, with the branches of the tasks that it builds on."""
        folder, branch = self._home / task_key, _branch_of(task_key)
        async with self._one_at_a_time:
            if not (folder / ".git").exists():
                if not folder.exists():
                    # git still lists a worktree whose folder was deleted, and would refuse to add it again.
                    await _git("worktree", "remove", folder, check=False)
                known = await _exists(branch)
                await _git("worktree", "add", *((folder, branch) if known else ("-b", branch, folder)))
            worktree = Worktree(folder, branch)
            for other in map(_branch_of, builds_on):
                if await _exists(other):
                    await worktree.take_in(other)
        return worktree
