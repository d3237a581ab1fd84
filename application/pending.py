"""Turns events and the states that they lead to into rows of the read models, for batches and rebuilds."""

import msgspec

from ..domain.aggregate import Event, State
from ..projections import models, snapshots
from ..projections.listings import LISTINGS
from ..projections.on_event import projectors_of
from ..projections.tables import Op, Row, Statement, Writes
from .cache import Snapshot
from .listing_edits import ListingEdits


class Pending:
    def __init__(self) -> None:
        self.writes = Writes()
        self.edits = ListingEdits()
        self._changes: dict[str, tuple[State | None, Snapshot]] = {}

    def add_event(self, event: Event, state: State) -> None:
        for project in projectors_of(type(event)):
            project(event, state, self.writes)

    def add_change(self, old: State | None, new: Snapshot) -> None:
        earlier = self._changes.get(new.state.id)
        self._changes[new.state.id] = (earlier[0] if earlier else old, new)

    def take(self) -> tuple[list[Statement], int]:
        """The writes so far, and the size of the snapshots among them. It then starts afresh."""
        writes, size = self.writes, 0
        for id, (old, new) in self._changes.items():
            state = msgspec.json.encode(new.state)
            new.size = len(state)
            size += new.size
            writes.upsert(snapshots.SNAPSHOTS, id, snapshots.TOPICS[type(new.state)], new.version, state)
            for project in models.ON_CHANGE:
                project(old, new.state, writes)
        added: list[Row] = []
        removed: list[Row] = []
        for listing, edits in self.edits.by_listing.items():
            for position, (is_added, project_id, id) in edits.items():
                if is_added:
                    added.append((listing, position, project_id, id))
                else:
                    removed.append((listing, position))
        listed = [(LISTINGS, op, rows) for op, rows in ((Op.DELETE, removed), (Op.INSERT, added)) if rows]
        self.writes, self.edits, self._changes = Writes(), ListingEdits(), {}
        return listed + writes.statements(), size
