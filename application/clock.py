"""The board's time: the database's, so that all nodes agree, and never earlier than the log's last event."""

import time

from ..domain import instants
from ..domain.instants import Instant


class Clock:
    def __init__(self) -> None:
        self._offset = 0
        self._floor = 0

    def observe(self, database_millis: int, last_event_at: Instant | None) -> int:
        """Learn the database's time, and return the board's."""
        self._offset = database_millis - time.time_ns() // 1_000_000
        self._floor = instants.to_millis(last_event_at) if last_event_at else 0
        return max(database_millis, self._floor)

    def millis(self) -> int:
        return max(time.time_ns() // 1_000_000 + self._offset, self._floor)

    def now(self) -> Instant:
        return instants.from_millis(self.millis())
