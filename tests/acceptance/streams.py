"""The event stream, read as plain text."""

import json
from contextlib import asynccontextmanager


@asynccontextmanager
async def stream(caller, last_event_id=None, **query):
    headers = {**caller.headers, "Accept": "text/event-stream"}
    if last_event_id is not None:
        headers["Last-Event-ID"] = str(last_event_id)
    async with caller.http.stream("GET", "/v1/events", headers=headers, params=query) as response:
        assert response.headers["content-type"] == "text/event-stream"
        frames = _frames(response)
        assert await anext(frames) == ": connected"
        yield _events(frames)


async def _frames(response):
    rest = ""
    async for text in response.aiter_text():
        *frames, rest = (rest + text).split("\n\n")
        for frame in frames:
            yield frame


async def _events(frames):
    async for frame in frames:
        if not frame.startswith(":"):
            id_line, data_line = frame.split("\n")
            event = json.loads(data_line.removeprefix("data: "))
            assert id_line == f"id: {event['seq']}"
            yield event


async def until(events, seq):
    seen = [await anext(events)]
    while seen[-1]["seq"] < seq:
        seen.append(await anext(events))
    return seen


async def to_the_end(events):
    return [event async for event in events]
