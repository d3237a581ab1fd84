import shutil
import subprocess

import pytest

from tests.runner.rig import SQLITE_ONLY, reaches

pytestmark = SQLITE_ONLY

COMMIT = "git -c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false commit -q"


@pytest.fixture
def git(rig):
    def run(line):
        return subprocess.check_output(line, shell=True, cwd=rig.folder, text=True)

    (rig.folder / "agent").write_text(f"#!/bin/sh\necho $CALLBOARD_TASK >> notes; git add notes; {COMMIT} -m Note\n")
    (rig.folder / "agent").chmod(0o755)
    run(f"git init -q && {COMMIT} --allow-empty -m Start")
    return run


async def test_each_task_has_a_worktree_and_a_branch_that_outlast_rework(live, agent, rig, git):
    await live.project(completionBehavior="needs_review")
    tasks = [await live.create() for _ in range(2)]
    runner = rig.start(live.url, agent, ["./agent"], "--worktree", "--concurrency", "2")
    home = rig.folder.with_name("checkout.worktrees")
    for task in tasks:
        await runner.says(f"{task['key']} is in_review")
    (home / "API-1" / "draft").write_text("not committed")
    shutil.rmtree(home / "API-2")

    for task in tasks:
        await live.write(task, "/reviews", action="reject", comment="More")
    for task in tasks:
        await reaches(live, task, "in_review")
        key = task["key"]
        assert git(f"git show callboard/{key}:notes") == (home / key / "notes").read_text() == f"{key}\n{key}\n"
        assert [link["ref"] for link in await live.items(f"/tasks/{key}/links")] == [f"callboard/{key}"]
    assert (home / "API-1" / "draft").exists()
    assert git("git status --short") == "?? agent\n"


async def test_a_worktree_that_cannot_be_made_stops_the_runner_at_no_cost(live, task, agent, rig, git):
    git("git checkout -q -b callboard/API-1")
    runner = rig.start(live.url, agent, ["./agent"], "--worktree")
    assert await runner.exit() == 1
    assert "Cannot make a worktree" in runner.said()
    after = await live.task(task)
    assert (after["status"], after["attempts"]) == ("todo", 0)
