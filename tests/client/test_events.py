import asyncio
import signal
from contextlib import aclosing

import pytest

from callboard.application.messages.events import ListEvents
from callboard.application.messages.tasks import CreateTask
from callboard.interfaces.client import BoardError, Client
from tests.support.boards import Place
from tests.support.servers import Server


async def test_a_stream_resumes_after_a_restart_with_nothing_lost_or_repeated(tmp_path):
    with Server(Place(tmp_path, None)) as server:
        async with Client(server.url, server.admin_secret, patience=0.2) as client, asyncio.timeout(60):
            first = await client.send(CreateTask(title="line\u2028break\u0085"))
            async with aclosing(client.events(ListEvents(type=["task_created"]))) as events:
                assert (await anext(events)).task_id == first.id
                following = asyncio.ensure_future(anext(events))
                server.stop(signal.SIGKILL)
                await asyncio.sleep(0.3)
                await asyncio.to_thread(server.start)
                second = await client.send(CreateTask(title="after"))
                assert (await following).task_id == second.id


async def test_a_stream_ends_with_the_refusal_when_its_token_is_revoked(live):
    await live.project()
    agent = await live.agent()
    async with Client(live.url, agent.secret) as client, asyncio.timeout(30):
        with pytest.raises(BoardError) as refused:
            async for event in client.events(ListEvents(type=["project_created"])):
                assert event.type == "project_created"
                await live.post(f"/tokens/{agent.token_id}/revoke")
    assert refused.value.code == "unauthorized"
