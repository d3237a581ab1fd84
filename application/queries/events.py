"""The log, by the page."""

from ...domain.catalogue import check_types
from ...domain.errors import Conflict
from ...projections import log
from ...projections.log import Selection
from ...projections.views import EventView, HistoryEntry, Moment, Page, Timeline
from .. import history, lookup
from ..handlers import handler
from ..messages.base import At
from ..messages.events import GetHistory, GetTimeline, ListEvents
from ..reading import Reading


async def position(reading: Reading, at: At) -> int:
    """The position that a time or a `seq` stands for."""
    if isinstance(at, str):
        return await log.position_at(reading.db, at)
    # Positions leave no gap but the jump of a restore.
    if at and not await log.has(reading.db, at):
        raise Conflict(
            f"Position {at} is not in this board's log: it is beyond the end, or was lost in a restore. Read the "
            "current state again, and follow from there."
        )
    return at


async def selection(query: ListEvents, reading: Reading) -> Selection:
    check_types(query.type, "type")
    wanted = Selection.of(
        reading.actor,
        project_id=query.project and (await lookup.project(reading, query.project)).id,
        task_id=query.task and (await lookup.task(reading, query.task)).id,
        topics=frozenset(query.type),
        actor=query.actor and (await lookup.principal(reading, query.actor)).id,
    )
    await position(reading, query.after)
    return wanted


@handler
async def list_events(query: ListEvents, reading: Reading) -> Page[EventView]:
    wanted, window = await selection(query, reading), reading.window(query)
    records, cursor = await log.read(
        reading.db, max(query.after, await position(reading, window.after_number())), window.limit, wanted
    )
    return Page([record.view() for record in records], cursor)


@handler
async def get_history(query: GetHistory, reading: Reading) -> Page[HistoryEntry]:
    task, window = await lookup.task(reading, query.id), reading.window(query)
    records, cursor = await log.of_task(reading.db, task.id, window, query.newest_first)
    step = -1 if query.newest_first else 1
    return Page((await history.entries_for(reading.db, task.id, records[::step]))[::step], cursor)


@handler
async def get_timeline(query: GetTimeline, reading: Reading) -> Timeline:
    ends = await log.span(reading.db, await selection(ListEvents(project=query.project), reading))
    return Timeline(Moment(*ends[0]), Moment(*ends[-1])) if ends else Timeline(None, None)
