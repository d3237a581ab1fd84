import shutil
import subprocess

import pytest

from callboard.interfaces.runner.worktrees import Worktrees
from tests.runner.rig import SQLITE_ONLY, reaches

COMMIT = "git -c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false commit -q"


@pytest.fixture
def git(rig):
    def run(line):
        return subprocess.check_output(line, shell=True, cwd=rig.folder, text=True)

    (rig.folder / "agent").write_text(f"#!/bin/sh\necho $CALLBOARD_TASK >> notes; git add notes; {COMMIT} -m Note\n")
    (rig.folder / "agent").chmod(0o755)
    run(f"git init -q && {COMMIT} --allow-empty -m Start")
    return run


@SQLITE_ONLY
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


@SQLITE_ONLY
async def test_a_worktree_that_cannot_be_made_stops_the_runner_at_no_cost(live, task, agent, rig, git):
    git("git checkout -q -b callboard/API-1")
    runner = rig.start(live.url, agent, ["./agent"], "--worktree")
    assert await runner.exit() == 1
    assert "Cannot make a worktree" in runner.said()
    after = await live.task(task)
    assert (after["status"], after["attempts"]) == ("todo", 0)


# Keeps its prompt beside the worktree, and commits a file that is named by the task's description.
WRITER = f"""
    cat > ../$CALLBOARD_TASK.prompt; file=$(sed -n 3p ../$CALLBOARD_TASK.prompt)
    echo $CALLBOARD_TASK > $file; git add $file; {COMMIT} -m Work
"""


@SQLITE_ONLY
async def test_a_task_has_the_work_that_it_builds_on_or_is_told_what_conflicts(live, agent, rig, git):
    await live.project()
    await live.create(description="base")
    await live.create("Group", dependsOn=["API-1"], rollUp=True)
    for name in ("left", "right", "left"):
        await live.create(description=name, parentId="API-2")
    last = await live.create(description="top", dependsOn=["API-2"])
    runner = rig.start(live.url, agent, WRITER, "--worktree", "-p", "API", GIT_CONFIG_GLOBAL="/dev/null")
    await runner.says(f"{last['key']} is done")

    assert git("git rev-parse callboard/API-3~") == git("git rev-parse callboard/API-1")
    assert git("git ls-tree --name-only callboard/API-6").split() == ["base", "left", "right", "top"]
    assert git("git show callboard/API-6:left") == "API-3\n"
    prompt = (rig.folder.with_name("checkout.worktrees") / "API-6.prompt").read_text()
    assert "Commit your work" in prompt
    assert "merged from `callboard/API-3`, `callboard/API-4`." in prompt
    assert "`callboard/API-5` is not merged, as it conflicts in left. Run `git merge callboard/API-5`" in prompt
    assert "API-6 starts without callboard/API-5" in runner.said()
    assert git("git log --format=%s") == "Start\n"


async def test_a_merge_that_an_earlier_attempt_left_half_done_is_kept(rig, git, monkeypatch):
    monkeypatch.chdir(rig.folder)
    worktrees = await Worktrees.here()
    for key in ("API-1", "API-2"):
        folder = (await worktrees.of(key, [])).folder
        git(f"cd {folder} && echo {key} > notes && git add notes && {COMMIT} -m Work")
    git(f"cd {folder} && ! git -c user.name=T -c user.email=t@example.com merge callboard/API-1 && echo both > notes")
    again = await worktrees.of("API-2", ["API-1", "API-9"])
    assert (again.merged, again.unmerged) == ([], {"callboard/API-1": "the worktree holds unfinished work"})
    assert (folder / "notes").read_text() == "both\n"
