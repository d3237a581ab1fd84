"""Tells open pages that the log has moved. It carries positions only: a page then asks for itself again."""

import asyncio
from contextlib import suppress
from functools import partial

from litestar.types import ASGIApp, Receive, Scope, Send

from ...application.call import Call
from ...application.messages.events import ListEvents
from ...domain.errors import Refusal
from ..http import requests
from .responses import GUARDS
from .visit import Visit

_HEADERS = [*GUARDS.items(), (b"content-type", b"text/event-stream"), (b"x-accel-buffering", b"no")]
_PAUSE_SECONDS = 0.025


async def follow(visit: Visit) -> ASGIApp:
    visit.actor.require(*ListEvents.SCOPES)
    return partial(_stream, visit)


async def _stream(visit: Visit, scope: Scope, receive: Receive, send: Send) -> None:
    async def write(text: str, more: bool = True) -> None:
        await send({"type": "http.response.body", "body": text.encode(), "more_body": more})

    position = visit.position
    await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
    # A refusal can only end the stream. The page learns the cause when it next asks for itself.
    with suppress(Refusal):
        call = Call(visit.actor, hang_up=partial(requests.hang_up, receive))
        async with visit.board.stream(ListEvents(after=position), call) as runs:
            await write(f"data: {position}\n\n")
            async for run in runs:
                await visit.check_login()
                position = run[-1].record.seq if run else position
                await write(f"data: {position}\n\n")
                # However fast events come, they reach the browser as a few messages.
                await asyncio.sleep(_PAUSE_SECONDS)
    await write("", more=False)
