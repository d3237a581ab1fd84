"""A git worktree and a branch for each task."""

import asyncio
import subprocess
from pathlib import Path
from typing import Self

from .process import CannotStart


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

    async def of(self, task_key: str) -> tuple[Path, str]:
        """The task's folder and branch, as an earlier attempt left them or else new from HEAD."""
        folder, branch = self._home / task_key, f"callboard/{task_key}"
        async with self._one_at_a_time:
            if not (folder / ".git").exists():
                if not folder.exists():
                    # git still lists a worktree whose folder was deleted, and would refuse to add it again.
                    await _git("worktree", "remove", folder, check=False)
                known = await _git("rev-parse", "--verify", f"refs/heads/{branch}", check=False)
                await _git("worktree", "add", *((folder, branch) if known else ("-b", branch, folder)))
        return folder, branch
