"""Filling the read models again from the log."""

import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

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

_UNFINISHED = re.compile(r"new[0-9a-f]{6}_")
_LIVE = {table: table for table in models.TABLES}


def no_progress(_: int) -> None: ...


async def rows_for(db: Reader, records: Sequence[Record], tables: Mapping[Table, Table] = _LIVE) -> list[Statement]:
    """The writes that bring the read models up to date with the log's next events."""
    stored = await snapshots.fetch(db, {record.originator_id for record in records}, tables[snapshots.SNAPSHOTS])
    before = {state.id: Snapshot(state, version) for state, version, _ in stored}
    aggregates: dict[str, Aggregate[Any]] = {
        id: AGGREGATE_TYPES[type(old.state)].restore(old.state.copy(), old.version) for id, old in before.items()
    }
    pending = Pending()
    for record in records:
        event, id = mapper.event_of(record), record.originator_id
        aggregates[id] = replay(aggregates.get(id), event, record.workspace_id)
        pending.add_event(event, aggregates[id].state)
    for id, aggregate in aggregates.items():
        old, new = before.get(id), Snapshot(aggregate.state, aggregate.version)
        pending.add_change(old.state if old else None, new)
        pending.edits.move(id, old.entries() if old else frozenset[Entry](), new.entries())
    return [(tables[table], op, rows) for table, op, rows in pending.take()[0]]


async def rebuild(tx: Transaction, progress: Progress = no_progress) -> None:
    """In place and in one transaction, for a store that nobody is using."""
    await tx.drop(table.name for table in models.TABLES)
    await tx.create(models.TABLES)
    async for records in log.runs(tx):
        await tx.write(await rows_for(tx, records))
        progress(len(records))


async def rebuild_beside(store: Store, progress: Progress = no_progress) -> None:
    """Fill new tables while the board goes on, and swap them in at the end. An interruption changes nothing."""
    prefix = f"new{secrets.token_hex(3)}_"
    tables = {table: replace(table, name=prefix + table.name) for table in models.TABLES}
    left_over = [name for name in await store.table_names() if _UNFINISHED.match(name)]
    async with store.write() as tx:
        await tx.drop(left_over)
        await tx.create(tables.values())
    position = 0
    async for records in log.runs(store):
        statements = await rows_for(store, records, tables)
        async with store.write() as tx:
            await tx.write(statements)
        position = records[-1].seq
        progress(len(records))
    async with store.write() as tx:
        async for records in log.runs(tx, position):
            await tx.write(await rows_for(tx, records, tables))
        await tx.drop(table.name for table in tables)
        for table, new in tables.items():
            await tx.rename(new, table.name)
        # Tells every writer to forget what it has cached from the old tables.
        await tx.fetch("UPDATE versions SET rebuilds = rebuilds + 1")
