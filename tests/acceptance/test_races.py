"""A crowd never shares a task."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack

import pytest

from tests.acceptance.connection import connection

CALLERS = 64
TASKS = 2_000


@pytest.fixture(params=["one token", "many tokens"])
async def crowd(request, live):
    await live.project()
    shared = await live.agent()
    async with AsyncExitStack() as stack:
        agents = [shared if request.param == "one token" else await live.agent() for _ in range(CALLERS)]
        yield [await stack.enter_async_context(connection(agent)) for agent in agents]


async def test_one_of_a_crowd_wins_a_task(live, crowd):
    task = await live.create()
    answers = await asyncio.gather(*(caller.post(f"/tasks/{task['id']}/claim") for caller in crowd))
    (won,) = (body["task"] for status, body in answers if status == 200)
    assert Counter(body["error"]["code"] for status, body in answers if status == 409) == {
        "claim_conflict": CALLERS - 1
    }
    assert await live.task(task) == won


async def test_a_crowd_drains_the_board_and_takes_each_task_once(live, crowd):
    made = []
    for _ in range(TASKS // 1_000):
        made += (await live.post("/tasks/batch", tasks=[{"title": "A task"}] * 1_000))["items"]

    async def drain(caller):
        taken = []
        while (answer := await caller.post("/tasks/claim-next")) != (200, None):
            assert answer[0] == 200, answer
            taken.append(answer[1]["task"])
        return taken

    taken = [task for share in await asyncio.gather(*map(drain, crowd)) for task in share]
    assert sorted(task["id"] for task in taken) == sorted(task["id"] for task in made)
    stored = await live.items("/tasks", status="in_progress")
    assert {task["id"]: task["lease"] for task in stored} == {task["id"]: task["lease"] for task in taken}
