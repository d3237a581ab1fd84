"""`callboard events`: the log, as a page or as it grows."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import click
import msgspec

from ...application.messages.events import ListEvents
from ...projections.views import EventView
from . import options
from .names import named
from .options import listed, message
from .output import one_line, print_json, say, when
from .session import Session, in_session

_POLL_SECONDS = 0.25
_GIST_CHARACTERS = 60
_TELLING = ("title", "name", "body", "ref", "progress", "message", "comment", "summary")


@click.command()
@click.option("-f", "--follow", is_flag=True, help="Keep printing events as they happen. As JSON, one a line.")
@options.in_project
@click.option("--task", metavar="TASK", help="Only this task's.")
@listed("--type", metavar="TYPE", help="Only these, such as task_claimed.")
@click.option("--actor", metavar="NAME", help="Only what this human or agent did.")
@click.option("--after", type=int, metavar="SEQ", help="Start after this position, and not at the beginning.")
@options.paged
@in_session
async def events(session: Session, follow: bool, **filters: Any) -> None:
    """List the log's events, oldest first, or follow them.

    \b
    Examples:
      callboard events --task API-12
      callboard events --follow --type task_transitioned | jq .data
    """
    query = message(ListEvents, **filters)
    if not follow:
        return await session.page(
            query,
            ("SEQ", "AT", "ACTOR", "TASK", "TYPE", "WHAT"),
            lambda each: (each.seq, when(each.at), named(each.actor), named(each.task_id), each.type, gist(each)),
            "No events.",
        )
    if query.limit or query.cursor:
        raise click.UsageError("--follow has no pages. Use --after to say where it starts.")
    async for event in _poll(session, query) if session.connection.direct else session.client.events(query):
        if session.connection.json:
            print_json(event, indent=False)
        else:
            names = [await session.names.of(id) for id in (event.actor, event.task_id) if id]
            say("  ".join(map(one_line, [event.seq, when(event.at), *names, event.type, gist(event)])).rstrip())
    return None


async def _poll(session: Session, query: ListEvents) -> AsyncIterator[EventView]:
    while True:
        async for event in session.client.items(query):
            query = msgspec.structs.replace(query, after=event.seq)
            yield event
        await asyncio.sleep(_POLL_SECONDS)


def gist(event: EventView) -> str:
    data = msgspec.json.decode(event.data, type=dict[str, Any])
    parts = [f"{data['from']}->{data['to']}"] if "from" in data and "to" in data else []
    parts += [data[name] for name in _TELLING if data.get(name) and isinstance(data[name], str)][:1]
    return shortened(": ".join(parts))


def shortened(text: str) -> str:
    return text if len(text) <= _GIST_CHARACTERS else text[: _GIST_CHARACTERS - 3] + "..."
