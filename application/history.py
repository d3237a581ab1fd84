"""The board as it was, replayed from the log."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from msgspec.structs import astuple

from ..domain.aggregate import Aggregate, replay
from ..domain.task import events
from ..domain.task.aggregate import Task
from ..domain.task.state import TaskState
from ..domain.values import Status
from ..projections import checkpoints, entries, listings, log, records, snapshots, tasks
from ..projections.listings import Search
from ..projections.log import Record
from ..projections.paging import Window
from ..projections.tables import Reader
from ..projections.views import BoardView, Change, Column, HistoryEntry, LinkView
from . import mapper

T = TypeVar("T")

_TASKS_AT_ONCE = 200
_ON_LOOP_EVENTS = 200
_BOOKKEEPING = ("version", "updatedAt")


@dataclass(slots=True)
class Past:
    """One task, part of the way through its events."""

    aggregate: Aggregate[Any] | None = None
    links: dict[str, LinkView] = field(default_factory=dict[str, LinkView])

    @property
    def state(self) -> TaskState:
        assert self.aggregate is not None
        return self.aggregate.state

    def apply(self, record: Record) -> None:
        event = mapper.event_of(record)
        self.aggregate = replay(self.aggregate, event, record.workspace_id)
        if isinstance(event, events.LinkAdded):
            self.links[event.id] = records.link_view(event, record.workspace_id)
        elif isinstance(event, events.LinkRemoved):
            self.links.pop(event.id, None)

    def shown(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(tasks.view(self.state))
        fields["holder"] = (fields.pop("lease") or dict[str, Any]()).get("holder")
        return {name: value for name, value in fields.items() if name not in _BOOKKEEPING}


async def tasks_at(db: Reader, ids: Collection[str], seq: int) -> dict[str, Past]:
    """Those of these tasks that existed at a position, as they were then."""
    found: dict[str, Past] = {}

    def apply(run: Sequence[Record]) -> None:
        for record in run:
            found.setdefault(record.originator_id, Past()).apply(record)

    async for run in log.streams_of(db, ids, seq):
        if len(run) > _ON_LOOP_EVENTS:
            await asyncio.to_thread(apply, run)
        else:
            apply(run)
    return found


async def task_at(db: Reader, id: str, seq: int) -> Past:
    """From the nearest checkpoint, which knows nothing of links."""
    start = await checkpoints.last(db, id, seq)
    past = Past(start and Task.restore(*start))
    async for run in log.stream_of(db, id, start[1] if start else 0, seq):
        for record in run:
            past.apply(record)
    return past


async def entries_for(db: Reader, task_id: str, page: Sequence[Record]) -> list[HistoryEntry]:
    """A page of a task's events, each with the fields that it changed."""
    past = await task_at(db, task_id, page[0].seq - 1) if page else Past()
    before = past.shown() if past.aggregate else None
    found: list[HistoryEntry] = []
    for record in page:
        changes: list[Change] = []
        if record.originator_id == task_id:
            past.apply(record)
            after = past.shown()
            changes = [Change(name, old, after[name]) for name, old in (before or {}).items() if after[name] != old]
            before = after
        found.append(HistoryEntry(*astuple(record.view()), changes=changes))
    return found


async def board_at(db: Reader, workspace_id: str, project_ids: Collection[str], seq: int, window: Window) -> BoardView:
    """Replays whichever is less: the tasks made up to then, or those that have changed since."""
    head = await log.head(db)
    backwards = head - seq < seq
    counts = await tasks.counts(db, project_ids) if backwards else dict.fromkeys(Status, 0)
    columns: dict[Status, list[TaskState]] = {status: [] for status in Status}
    for status in Status if backwards else ():
        search = Search(entries.status_listings(workspace_id, [status], None), project_ids)
        search.bounds.append((log.UNCHANGED_SINCE, (seq,)))
        columns[status] = [task for _, task in (await listings.page(db, search, window))[0]]
    async for ids in _touched(db, project_ids, *((seq, head) if backwards else (0, seq))):
        for task in (await snapshots.states(db, TaskState, ids)).values() if backwards else ():
            counts[task.status] -= 1
        for past in (await tasks_at(db, ids, seq)).values():
            counts[past.state.status] += 1
            columns[past.state.status].append(past.state)
        for column in columns.values():
            column.sort(key=lambda task: entries.rank(task.priority, task.id))
            del column[window.limit :]
    shown = {status: tasks.within(column, window.byte_limit) for status, column in columns.items()}
    return BoardView(seq, [Column(status, counts[status], shown[status], None) for status in Status])


async def _touched(db: Reader, project_ids: Collection[str], after: int, until: int) -> AsyncGenerator[list[str]]:
    for project_id in project_ids:
        position = after
        while rows := await log.first_touches(db, project_id, after, position, until, _TASKS_AT_ONCE):
            position = rows[-1][0]
            yield [task_id for _, task_id in rows]
            await asyncio.sleep(0)


class Replays:
    """Identical replays that overlap share one run, and only a few run at once."""

    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Future[Any]] = {}
        self._room = asyncio.Semaphore(2)

    async def shared(self, key: Hashable, run: Callable[[], Awaitable[T]]) -> T:
        async def in_turn() -> T:
            try:
                async with self._room:
                    return await run()
            finally:
                del self._running[key]

        if key not in self._running:
            self._running[key] = asyncio.ensure_future(in_turn())
        return await asyncio.shield(self._running[key])
