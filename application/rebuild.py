"""Filling the read models again from the log."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

from ..domain.aggregate import AGGREGATE_TYPES, Aggregate, replay
from ..projections import log, models, snapshots
from ..projections.entries import Entry
from ..projections.log import Record
from . import mapper
from .cache import Snapshot
from .pending import Pending
from .ports import Transaction

_CHUNK = 5_000


async def rebuild(tx: Transaction, progress: Callable[[int], None] | None = None) -> None:
    """It is all one transaction, so an interrupted rebuild changes nothing."""
    await tx.drop(models.TABLES)
    await tx.create(models.TABLES)
    position = 0
    while records := (await log.read(tx, position, _CHUNK))[0]:
        await project(tx, records)
        position = records[-1].seq
        if progress:
            progress(len(records))


async def project(tx: Transaction, records: Sequence[Record]) -> None:
    """Bring the read models up to date with the log's next events."""
    stored = await snapshots.fetch(tx, {record.originator_id for record in records})
    before = {state.id: Snapshot(state, version) for state, version, _ in stored}
    aggregates: dict[str, Aggregate[Any]] = {
        id: AGGREGATE_TYPES[type(old.state)].restore(copy(old.state), old.version) for id, old in before.items()
    }
    pending = Pending()
    for record in records:
        event, id = mapper.event_of(record), record.originator_id
        aggregates[id] = replay(aggregates.get(id), event, record.workspace_id)
        pending.add_event(event, record.workspace_id)
    for id, aggregate in aggregates.items():
        old, new = before.get(id), Snapshot(aggregate.state, aggregate.version)
        pending.add_change(old.state if old else None, new)
        pending.edits.move(id, old.entries() if old else frozenset[Entry](), new.entries())
    await pending.write(tx)
