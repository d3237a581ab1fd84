import asyncio
import subprocess
import sys

import httpx
import pytest

from callboard.interfaces import client as package
from callboard.interfaces.client import (
    BoardError,
    Client,
    CreateTask,
    GetMe,
    ListTasks,
    Unreachable,
    UpdateTask,
    retries,
)
from callboard.interfaces.routes import ROUTES
from tests.client.relay import Relay


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between tries, which take no time."""
    taken = []

    async def sleep(seconds):
        taken.append(seconds)

    monkeypatch.setattr(retries, "sleep", sleep)
    return taken


def answering(*responses):
    requests, left = [], list(responses)

    def answer(request):
        requests.append(request)
        return left.pop(0)

    return Client("http://board", "cb_x", transport=httpx.MockTransport(answer)), requests


def busy(seconds):
    error = {"code": "unavailable", "message": "Busy.", "details": {}}
    return httpx.Response(503, json={"error": error}, headers={"Retry-After": str(seconds)})


async def test_answers_are_typed_and_lists_go_on_across_pages(live):
    await live.project()
    async with Client(live.url, live.secret) as client:
        made = [(await client.send(CreateTask(title=f"Task {n}"))).key for n in range(5)]
        assert [task.key async for task in client.items(ListTasks(limit=2))] == made
        with pytest.raises(BoardError) as refused:
            await client.send(UpdateTask(id="api-1", title="New"), version=7)
        assert (refused.value.code, refused.value.details["currentTask"]["version"]) == ("version_mismatch", 1)
        assert (await client.send(UpdateTask(id="api-1", title="New"), version=1)).title == "New"


async def test_a_write_whose_answer_was_lost_is_retried_and_happens_once(live):
    await live.project()
    async with Relay(live.url) as relay, Client(relay.url, live.secret) as client:
        relay.hold(b"Only once")
        sending = asyncio.create_task(client.send(CreateTask(title="Only once")))
        await relay.holding.wait()
        relay.drop()
        task = await sending
    assert [each["id"] for each in await live.items("/tasks")] == [task.id]


async def test_retry_after_is_honoured(pauses):
    client, requests = answering(busy(3), httpx.Response(200, content=b"{}"))
    assert await client.send_raw(CreateTask(title="A")) == b"{}"
    assert pauses == [3]
    assert requests[0].headers["Idempotency-Key"] == requests[1].headers["Idempotency-Key"]


@pytest.mark.parametrize(
    ("response", "words"), [(busy(60), "Busy."), (httpx.Response(404, text="<html>"), "not as a Callboard does")]
)
async def test_what_waiting_will_not_cure_is_raised_at_once(pauses, response, words):
    client, _ = answering(response)
    with pytest.raises(BoardError, match=words):
        await client.send(GetMe())
    assert pauses == []


async def test_a_board_that_stays_away_is_unreachable(live):
    async with Relay(live.url) as relay, Client(relay.url, live.secret, patience=0.1) as client:
        relay.cut()
        with pytest.raises(Unreachable, match=relay.url):
            await client.send(GetMe())
        with pytest.raises(Unreachable):
            await anext(client.events())


def test_every_message_with_a_route_is_exported():
    assert {route.message.__name__ for route in ROUTES} - set(package.__all__) == set()


def test_neither_the_client_nor_the_runner_imports_the_server():
    code = "import sys, callboard.interfaces.cli.work; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "callboard.interfaces.client" in loaded
    assert not loaded & {"eventsourcing", "litestar", "apsw", "asyncpg", "mcp", "callboard.application.board"}
