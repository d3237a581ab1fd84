"""The programs under docs/examples."""

import asyncio
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runner.rig import SQLITE_ONLY
from tests.support.servers import environment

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
async def test_the_example_in_the_clients_page_runs(live, agent):
    await live.project()
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / "client.md").read_text(), re.S)
    assert await run_python(live, agent, "-c", code) == "API-1 done\n"
