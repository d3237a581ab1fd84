"""The programs under docs/examples, and those in the README and the client's page."""

import asyncio
import json
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runner.rig import SQLITE_ONLY
from tests.support.servers import CALLBOARD, Server, environment

DOCS = Path(__file__).parents[2] / "docs"


def start_demo(tmp_path, pace):
    command = [sys.executable, DOCS / "examples/demo/run.py", "--pace", pace]
    variables = environment(TMPDIR=str(tmp_path), CALLBOARD_DATA=str(tmp_path / "my-own-board"))
    return subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def assert_nothing_is_left(tmp_path, told):
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(re.search(r"http://127.0.0.1:(\d+)/", told)[1])))


def test_the_demo_tells_its_whole_story_and_cleans_up(tmp_path):
    with start_demo(tmp_path, "0") as demo:
        try:
            told = demo.communicate(timeout=120)[0]
        finally:
            demo.terminate()
    assert demo.returncode == 0, told
    for step in ("submits a plan", "question: Which colour", "answer: Green", "rejects it", "for rework"):
        assert step in told
    assert sorted(re.findall(r"(MAIN-\d) +is done", told)) == ["MAIN-1", "MAIN-2", "MAIN-3", "MAIN-4"]
    assert_nothing_is_left(tmp_path, told)


def test_the_demo_cleans_up_after_ctrl_c(tmp_path):
    with start_demo(tmp_path, "60") as demo:
        told = demo.stdout.readline()
        demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.stdout.read()
    assert demo.returncode == 0
    assert_nothing_is_left(tmp_path, told)


def run_python(live, caller, *arguments):
    variables = environment(CALLBOARD_URL=live.url, CALLBOARD_TOKEN=caller.secret)
    return asyncio.to_thread(
        subprocess.check_output, [sys.executable, *arguments], env=variables, text=True, timeout=60
    )


@SQLITE_ONLY
async def test_the_example_agent_works_until_nothing_is_left(live, agent):
    await live.project()
    await live.create(description="one two three")
    await live.create()
    told = await run_python(live, agent, DOCS / "examples/agent.py")
    assert told == "API-1 is done: 3 words\nAPI-2 is done: 0 words\n"


@SQLITE_ONLY
async def test_the_example_in_the_clients_page_finishes_its_own_task(live, agent):
    await live.project()
    await live.project("MAIN", approvalRequired=["in_review->done"])
    await live.create("Older", projectId="MAIN")
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / "client.md").read_text(), re.S)
    assert await run_python(live, agent, "-c", code) == "MAIN-1 todo\nMAIN-2 in_review\n"


@SQLITE_ONLY
def test_the_readmes_commands_take_a_task_to_done(place, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (DOCS.parent / "README.md").read_text(), re.S)
    (script,) = [block for block in blocks if "ADMIN_TOKEN" in block]
    # A clone with its environment, in which a script stands in for the model.
    programs = tmp_path / "clone/.venv/bin"
    programs.mkdir(parents=True)
    (programs / "activate").write_text(f"PATH='{programs}':$PATH\n")
    (programs / "callboard").symlink_to(CALLBOARD)
    (programs / "claude").write_text("#!/bin/sh\ngrep -q haiku && printf 'The lease runs out\\nat dusk\\n'\n")
    (programs / "claude").chmod(0o755)
    with Server(place) as server:
        script = script.replace("ADMIN_TOKEN", server.admin_secret).replace("AGENT_TOKEN", server.agent_secret)
        variables = environment(CALLBOARD_URL=server.url)
        run = subprocess.run(
            ["sh", "-ec", script], cwd=tmp_path / "clone", env=variables, capture_output=True, text=True, timeout=90
        )
    assert run.returncode == 0, run.stderr
    assert re.search(r"MAIN-1 \| The lease runs out\n.*MAIN-1 \| at dusk\n", run.stderr)
    _, inbox, approved = map(json.loads, run.stdout.splitlines())
    assert [entry["taskKey"] for entry in inbox["items"]] == ["MAIN-1"]
    assert approved["task"]["status"] == "done"
