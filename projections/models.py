"""All read models together. Each can be emptied and filled again from the log."""

from collections.abc import Callable

from ..domain.aggregate import Event, State
from . import listings, records, snapshots, tasks
from .tables import Table, Writes

VERSION = 1
"""Raise this with any change to a read model's tables or rows, an aggregate's state included. A store with
a lower version is rebuilt at start."""

TABLES: tuple[Table, ...] = (snapshots.SNAPSHOTS, listings.LISTINGS, tasks.COUNTS, *records.TABLES)

ON_EVENT: tuple[Callable[[Event, str, Writes], None], ...] = (records.project,)
"""Called with each event and its workspace."""

ON_CHANGE: tuple[Callable[[State | None, State, Writes], None], ...] = (tasks.count,)
"""Called with an aggregate's state before and after a run of events."""
