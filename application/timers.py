"""Deadlines: lease expiry, `notBefore`, offers and the queue's TTL. Firing one twice does no harm."""

import structlog

from ..domain import instants
from ..domain.queue_item import QueueItem, QueueItemState
from ..domain.task import leases
from ..domain.task.aggregate import Task
from ..projections import entries, listings
from ..projections.tables import Reader
from . import dispatch
from .batch import Batch
from .call import Call
from .jobs import Chore
from .listing_edits import Rows
from .reactions import react
from .work import Surroundings, UnitOfWork

_PER_BATCH = 500
_ASIDE_MS = 60_000
_BOARD = Call(None)

_log = structlog.get_logger()


class Timers:
    def __init__(self, around: Surroundings) -> None:
        self._around = around
        self._aside: dict[str, int] = {}

    def _passed(self, rows: Rows, millis: int) -> list[str]:
        if self._aside:
            self._aside = {id: until for id, until in self._aside.items() if until > millis}
        bound = instants.from_millis(millis) + "~"
        return [id for position, id in rows if position < bound and id not in self._aside]

    async def any_due(self, db: Reader, millis: int) -> bool:
        return bool(self._passed(await listings.first(db, entries.DEADLINES, len(self._aside) + 1), millis))

    async def due(self, batch: Batch) -> list[str]:
        if not self._passed((await batch.front(entries.DEADLINES, 1)).rows[:1], batch.millis) and not self._aside:
            return []
        limit = _PER_BATCH + len(self._aside)
        ids = self._passed((await batch.front(entries.DEADLINES, limit)).rows[:limit], batch.millis)
        await batch.load(ids)
        return ids

    def chore(self, id: str) -> Chore:
        async def fire(batch: Batch) -> None:
            work = UnitOfWork(batch, self._around, _BOARD, None)
            if await work.peek(QueueItemState, id):
                await dispatch.fire_timers(work, await work.get(QueueItem, id))
            else:
                leases.fire_timers(await work.get(Task, id))
            await react(work)
            await work.accept()

        return fire

    def set_aside(self, id: str, millis: int, error: Exception) -> None:
        """A timer that fails must not hold up the others, nor every batch."""
        self._aside[id] = millis + _ASIDE_MS
        _log.error("timer set aside for a minute", id=id, exc_info=error)
