"""From the log's events to the read models' rows. One run is replayed in a thread while the last is written."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..domain.aggregate import AGGREGATE_TYPES, Aggregate, replay
from ..projections import log, models, snapshots
from ..projections.entries import Entry
from ..projections.log import Record
from ..projections.tables import Reader, Statement, Table
from . import mapper
from .cache import Snapshot
from .pending import Pending
from .ports import Store, Transaction

Progress = Callable[[int], object]
"""Told how many more events are done."""

_LIVE = {table: table for table in models.TABLES}


def no_progress(_: int) -> None: ...


class Target(NamedTuple):
    db: Reader
    write: Callable[[Sequence[Statement]], Awaitable[None]]
    tables: Mapping[Table, Table]
    """The table that stands in for each read model's own."""

    @classmethod
    def within(cls, tx: Transaction, tables: Mapping[Table, Table] = _LIVE) -> "Target":
        async def write(statements: Sequence[Statement]) -> None:
            await tx.write(statements)
            await tx.fetch("SELECT 1")  # A write may be put off until the transaction's next use.

        return cls(tx, write, tables)

    @classmethod
    def committing(cls, store: Store, tables: Mapping[Table, Table] = _LIVE) -> "Target":
        async def write(statements: Sequence[Statement]) -> None:
            async with store.write() as tx:
                await tx.write(statements)

        return cls(store, write, tables)


class _Replayed(NamedTuple):
    events: int
    statements: list[Statement]
    after: dict[str, Snapshot]


async def _before(records: Sequence[Record], unwritten: dict[str, Snapshot], target: Target) -> dict[str, Snapshot]:
    ids = {record.originator_id for record in records}
    ids -= {record.originator_id for record in records if record.originator_version == Aggregate.INITIAL_VERSION}
    stored = await snapshots.fetch(target.db, ids - unwritten.keys(), target.tables[snapshots.SNAPSHOTS])
    before = {id: unwritten[id] for id in ids & unwritten.keys()}
    return before | {state.id: Snapshot(state, version) for state, version, _ in stored}


def _replay(records: Sequence[Record], before: dict[str, Snapshot]) -> _Replayed:
    aggregates: dict[str, Aggregate[Any]] = {
        id: AGGREGATE_TYPES[type(old.state)].restore(old.state.copy(), old.version) for id, old in before.items()
    }
    pending = Pending()
    for record in records:
        event, id = mapper.event_of(record), record.originator_id
        aggregates[id] = replay(aggregates.get(id), event, record.workspace_id)
        pending.add_event(event, aggregates[id].state)
    after = {id: Snapshot(aggregate.state, aggregate.version) for id, aggregate in aggregates.items()}
    for id, new in after.items():
        old = before.get(id)
        pending.add_change(old.state if old else None, new)
        pending.edits.move(id, old.entries() if old else frozenset[Entry](), new.entries())
    return _Replayed(len(records), pending.take()[0], after)


async def refill(source: Reader, target: Target, progress: Progress = no_progress, position: int = 0) -> int:
    """Bring read models that stand at a position up to the end of the log. Returns where that was."""

    async def write(run: _Replayed) -> None:
        if run.statements:
            await target.write([(target.tables[table], op, rows) for table, op, rows in run.statements])
            progress(run.events)

    last = _Replayed(0, [], {})
    async for records in log.runs(source, position):
        before = await _before(records, last.after, target)
        replaying = asyncio.get_running_loop().run_in_executor(None, _replay, records, before)
        await write(last)
        last, position = await replaying, records[-1].seq
    await write(last)
    return position
