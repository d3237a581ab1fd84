import asyncio
import json
import os

import pytest
from click.testing import CliRunner

from callboard.infrastructure import logs
from callboard.interfaces.cli.main import main


class Ran:
    def __init__(self, result):
        assert isinstance(result.exception, SystemExit | None), result.exception
        self.status, self.error = result.exit_code, result.stderr
        self.answer = json.loads(result.stdout) if result.stdout else None


@pytest.fixture
def cli(monkeypatch):
    """Runs the command in this process, which spares the second that importing the server takes."""
    for name in [name for name in os.environ if name.startswith("CALLBOARD_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(logs, "configure", lambda level: None)

    async def run(*words):
        return Ran(await asyncio.to_thread(CliRunner().invoke, main, list(map(str, words))))

    return run


@pytest.fixture
async def worked(admin):
    """The admin of a board on which some work has been done."""
    await admin.project()
    agent = await admin.agent("worker")
    parent = await admin.create('Ship "it" \u2028 认证', labels=["ops"], subtasks=[{"title": "a"}, {"title": "b"}])
    await admin.write(parent, "/artifacts", name="big", mediaType="text/plain", content={"text": "x" * 50_000})
    task = (await agent.claim_next())["task"]
    await agent.write(task, "/comments", body=',"data":{"not": "the payload"}')
    await agent.move(task, "done", message="finished")
    admin.worker, admin.held = agent, (await agent.claim_next())["task"]
    return admin
