"""One transaction of the writer: the board as the commands accepted so far have left it."""

from collections.abc import Collection, Iterable
from typing import Any

from msgspec.structs import astuple

from ..domain import instants
from ..domain.aggregate import Aggregate, Event, State
from ..projections import entries, listings, log, snapshots, tool_sets
from ..projections.listings import WHOLE
from ..projections.log import Record
from ..projections.tables import Reader
from . import chain, mapper
from .cache import Cache, Front, Snapshot
from .listing_edits import ListingEdits
from .pending import Pending
from .ports import Transaction

_READ_AHEAD = 128
_SHORT_LISTINGS_ROWS = 5_000


class Batch:
    def __init__(self, tx: Transaction, cache: Cache, millis: int) -> None:
        self.cache = cache
        self.millis = millis
        self.now = instants.from_millis(millis)
        self.pending = Pending()
        self.records: list[Record] = []
        self.states: dict[str, State] = {}
        self.tx = tx

    async def load(self, ids: Iterable[str]) -> None:
        """Bring these aggregates into the cache with one query."""
        cache = self.cache
        if missing := {id for id in ids if id not in cache.snapshots}:
            for state, version, size in await snapshots.fetch(self.tx, missing):
                cache.snapshots[state.id] = Snapshot(state, version, size)
                cache.new_bytes += size

    async def snapshot(self, id: str) -> Snapshot | None:
        if id not in self.cache.snapshots:
            await self.load((id,))
        return self.cache.snapshots.get(id)

    async def front(self, listing: str, rows: int, project: str | None = None) -> Front:
        """At least so many rows of a listing, unless it has fewer."""
        front = self.cache.fronts.get((listing, project))
        if front is None or (not front.complete and len(front.rows) < rows):
            limit = rows + _READ_AHEAD + self.pending.edits.removed(listing)
            stored = await listings.first(self.tx, listing, limit, project)
            front = self._remember(listing, project, stored, limit)
        return front

    async def load_listings(self, names: Collection[str], *, if_short: bool = False) -> None:
        """Bring several listings into the cache whole, with one query if they are short."""
        fronts = self.cache.fronts
        missing = {name for name in names if not ((front := fronts.get((name, None))) and front.complete)}
        if not missing:
            return
        rows = await listings.whole(self.tx, missing, _SHORT_LISTINGS_ROWS)
        if len(rows) == _SHORT_LISTINGS_ROWS:
            for name in () if if_short else missing:
                await self.front(name, WHOLE)
            return
        found: dict[str, list[tuple[str, str]]] = {name: [] for name in missing}
        for name, position, _, id in rows:
            found[name].append((position, id))
        for name, stored in found.items():
            self._remember(name, None, sorted(stored), WHOLE)

    def _remember(self, listing: str, project: str | None, stored: list[tuple[str, str]], limit: int) -> Front:
        complete = len(stored) < limit
        front = Front(self.pending.edits.over(stored, complete, listing, project), complete, limit)
        self.cache.fronts[listing, project] = front
        self.cache.new_rows += len(stored)
        return front

    async def reader(self) -> Reader:
        """The database, with every accepted command of this batch written."""
        statements, size = self.pending.take()
        self.cache.new_bytes += size
        if statements:
            await self.tx.write(statements)
        return self.tx

    async def accept(
        self,
        journal: list[tuple[Aggregate[Any], Event]],
        changed: Iterable[Snapshot],
        edits: ListingEdits,
        owner: str | None,
    ) -> None:
        """Make one command's events part of the batch."""
        cache, pending = self.cache, self.pending
        for aggregate, event in journal:
            state: State = aggregate.state
            workspace = state.workspace_id
            if workspace not in cache.hashes:
                last = await log.last_of(self.tx, workspace)
                cache.hashes[workspace] = last[1] if last else chain.GENESIS
            cache.seq += 1
            project, task = state.place()
            record = Record(
                cache.seq,
                state.id,
                event.originator_version,
                event.TOPIC,
                workspace,
                project,
                task,
                event.actor,
                owner,
                event.at,
                "",
                mapper.payload_of(event),
            )
            record.hash = cache.hashes[workspace] = chain.hash_of(cache.hashes[workspace], record)
            self.records.append(record)
            pending.writes.insert(log.LOG, *astuple(record))
            pending.add_event(event, state)
            if record.topic in log.CHANGED_ACCESS_TOPICS:
                cache.actors.clear()
            elif (tools := tool_sets.required_by(event)) and workspace in cache.tool_sets:
                cache.tool_sets[workspace][entries.tools_part(tools)] = list(tools)
        for snapshot in changed:
            old = cache.snapshots.get(snapshot.state.id)
            pending.add_change(old.state if old else None, snapshot)
            cache.put(snapshot)
            self.states[snapshot.state.id] = snapshot.state
        cache.apply(edits)
        pending.edits.take_over(edits)
