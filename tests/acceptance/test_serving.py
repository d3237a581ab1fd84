"""`callboard serve`, from the first start to a clean stop."""

import asyncio
import json
import signal
import stat
from contextlib import suppress

import httpx
import pytest

from callboard.domain.errors import Invalid
from callboard.interfaces.wiring import Site
from tests.acceptance.connection import connection
from tests.acceptance.streams import stream, to_the_end
from tests.api.steps import until_waiting
from tests.support.api import Api
from tests.support.boards import Place
from tests.support.servers import Server


async def stop_under_load(server, admin, agent, how):
    """The ids of the tasks whose creation was answered."""
    answered, busy = [], asyncio.Event()

    async def create():
        with suppress(OSError, asyncio.IncompleteReadError):
            async with connection(admin) as caller:
                while (answer := await caller.post("/tasks", title="A task"))[0] == 200:
                    answered.append(answer[1]["id"])
                    if len(answered) > 50:
                        busy.set()
                assert answer[0] == 503

    async with stream(agent) as events, asyncio.timeout(30):
        wait = asyncio.ensure_future(agent.claim_next(waitSeconds=60, labels=["never"]))
        await until_waiting(admin, agent)
        writers = asyncio.gather(*(create() for _ in range(16)))
        await busy.wait()
        code, nothing, *_ = await asyncio.gather(asyncio.to_thread(server.stop, how), wait, to_the_end(events), writers)
    assert (code, nothing) == (0, None)
    return answered


async def test_a_server_greets_once_logs_no_secret_and_stops_cleanly(place):
    with Server(place, "--log-level", "debug") as server:
        config = json.loads(next(line for line in server.greeting.splitlines() if '"mcpServers"' in line))
        (entry,) = config["mcpServers"].values()
        assert (entry["url"], entry["headers"]["Authorization"]) == (
            f"{server.url}/mcp",
            f"Bearer {server.agent_secret}",
        )
        async with httpx.AsyncClient(base_url=server.url, timeout=70) as http:
            admin, agent = Api(http, server.admin_secret), Api(http, server.agent_secret)
            agent.id = (await agent.get("/me"))["principal"]["id"]
            (project,) = await admin.items("/projects")
            assert (project["workspaceId"], project["settings"]) == (
                "default",
                {"approvalRequired": ["in_review->done"]},
            )
            minted = await admin.agent()
            slip = await agent.raw("GET", f"/tasks/{agent.secret}", token=agent.secret)
            assert [(await http.get(path)).status_code for path in ("/healthz", "/readyz")] == [200, 200]

            answered = []
            for how in (signal.SIGTERM, signal.SIGINT):
                answered += await stop_under_load(server, admin, agent, how)
                log = server.log()
                lines = [json.loads(line) for line in log.splitlines()]
                assert [line for line in lines if line["level"] == "error"] == []
                assert not any(caller.secret in log for caller in (admin, agent, minted))
                if how is signal.SIGTERM:
                    (line,) = (line for line in lines if line.get("request_id") == slip.headers["x-request-id"])
                    assert line["status"] == slip.status_code
                assert server.start().greeting == f"callboard listening on {server.url}\n"
            assert sorted(task["id"] for task in await admin.items("/tasks")) == sorted(answered)


async def test_the_data_folder_is_private_and_holds_no_secret(tmp_path):
    folder = tmp_path / "new" / "board"
    with Server(Place(folder, None)) as server:
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
        assert not any(server.admin_secret.encode() in path.read_bytes() for path in folder.iterdir())


def test_settings_come_from_flags_then_the_environment_then_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLBOARD_DATA", str(tmp_path))
    monkeypatch.delenv("CALLBOARD_PORT", raising=False)
    assert Site().settings.port == 8787
    (tmp_path / "config.json").write_text('{"port": 1001, "maxPageSize": 7}')
    assert Site().settings.port == 1001
    monkeypatch.setenv("CALLBOARD_PORT", "1002")
    assert Site(port=None).settings.port == 1002
    settings = Site(port=0).settings
    assert (settings.port, settings.max_page_size, settings.idempotency_retention) == (0, 7, None)


@pytest.mark.parametrize("text", ['{"prot": 1}', '{"port": "high"}', "{"])
def test_a_bad_settings_file_is_named(tmp_path, text):
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(Invalid, match=r"config\.json"):
        Site(tmp_path)
