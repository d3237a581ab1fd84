"""Follows the log's tail for one process, and keeps its newest events for every stream to share."""

import asyncio
from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from operator import attrgetter

import msgspec

from ..domain import limits
from ..domain.aggregate import State
from ..projections import log, snapshots
from ..projections.log import Record
from ..projections.tables import Reader
from .waiters import Waiters

_TAIL_EVENTS = 8_192
_TAIL_BYTES = 16 * limits.MIB
_CHUNK = 2_000
_SEQ = attrgetter("record.seq")


class Published:
    """An event, encoded once however many read it."""

    __slots__ = ("_json", "record")

    def __init__(self, record: Record) -> None:
        self.record = record
        self._json: bytes | None = None

    @property
    def json(self) -> bytes:
        if self._json is None:
            self._json = msgspec.json.encode(self.record.view())
        return self._json


class Follower:
    def __init__(self, db: Reader, waiters: Waiters, position: int) -> None:
        self._db, self._waiters = db, waiters
        self.position = position
        self.listeners: list[Callable[[Sequence[Record]], None]] = []
        self.behind = asyncio.Event()
        """Set when the log may have events that `catch_up` would find."""
        self._tail: list[Published] = []
        self._tail_after = position
        self._tail_bytes = 0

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
        tail = self._tail
        tail += map(Published, records)
        self._tail_bytes += sum(len(record.payload) for record in records)
        while len(tail) > _TAIL_EVENTS or self._tail_bytes > _TAIL_BYTES:
            dropped = tail[: (len(tail) + 1) // 2]
            del tail[: len(dropped)]
            self._tail_after = dropped[-1].record.seq
            self._tail_bytes -= sum(len(each.record.payload) for each in dropped)
        self.position = records[-1].seq
        for listener in self.listeners:
            listener(records)
        self._waiters.notice(states)

    def after(self, position: int, limit: int) -> list[Published] | None:
        """The next events, or None if the reader is so far behind that it must read the table."""
        if position < self._tail_after:
            return None
        start = bisect_right(self._tail, position, key=_SEQ)
        return self._tail[start : start + limit]
