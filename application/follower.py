"""Follows the log for one process, and tells streams, waiters and other listeners what is new."""

import asyncio
from collections.abc import Callable, Collection, Sequence

from ..domain.aggregate import State
from ..projections import log, snapshots
from ..projections.log import Record
from ..projections.tables import Reader
from .tail import Tail
from .waiters import Waiters

_CHUNK = 2_000


class Follower:
    def __init__(self, db: Reader, waiters: Waiters, position: int) -> None:
        self._db, self._waiters = db, waiters
        self.position = position
        self.listeners: list[Callable[[Sequence[Record]], None]] = []
        self.behind = asyncio.Event()
        """Set when the log may have events that `catch_up` would find."""
        self.tail = Tail(position)

    def offer(self, records: Sequence[Record], states: Collection[State]) -> None:
        """Take this process's own commit as it is, unless others' events come first and must be read."""
        if records and records[0].seq == self.position + 1:
            self._publish(records, states)
        elif records and records[-1].seq > self.position:
            self.behind.set()

    async def catch_up(self) -> None:
        more = True
        while more:
            position = self.position
            records, more = await log.read(self._db, position, _CHUNK)
            ids = {record.originator_id for record in records if record.task_id} if self._waiters else ()
            states = [state for state, _, _ in await snapshots.fetch(self._db, ids)] if ids else ()
            if self.position != position:
                more = True
            elif records:
                self._publish(records, states)

    def _publish(self, records: Sequence[Record], states: Collection[State]) -> None:
        self.tail.extend(records)
        self.position = records[-1].seq
        for listener in self.listeners:
            listener(records)
        self._waiters.notice(states)
