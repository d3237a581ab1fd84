"""The log, by the page."""

from ...domain.errors import Conflict
from ...projections import log
from ...projections.log import Selection
from ...projections.views import EventView, Page
from .. import lookup
from ..handlers import handler
from ..messages.events import ListEvents
from ..reading import Reading


async def selection(query: ListEvents, reading: Reading) -> Selection:
    wanted = Selection(
        reading.actor,
        query.project and (await lookup.project(reading, query.project)).id,
        query.task and (await lookup.task(reading, query.task)).id,
        frozenset(query.type),
        query.actor and (await lookup.principal(reading, query.actor)).id,
    )
    if query.after and query.after > await log.head(reading.db):
        raise Conflict(
            f"Position {query.after} is beyond the end of this board's log, so it comes from another board or "
            "from before a restore. Read the current state again, and follow from there."
        )
    return wanted


@handler
async def list_events(query: ListEvents, reading: Reading) -> Page[EventView]:
    wanted, window = await selection(query, reading), reading.window(query)
    records, cursor = await log.read(reading.db, max(query.after, window.after_number()), window.limit, wanted)
    return Page([record.view() for record in records], cursor)
