"""What the writer remembers between batches. It is valid only under the write lock, after `catch_up`."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import islice

from msgspec import Struct

from ..domain import limits
from ..domain.actor import Actor
from ..domain.aggregate import State
from ..projections import entries, log
from ..projections.entries import Entry
from ..projections.listings import WHOLE
from ..projections.tables import Reader
from .listing_edits import ListingEdits, Rows

_SNAPSHOTS = 12_000
_SNAPSHOT_BYTES = 24 * limits.MIB
_FRONTS = 30_000
_FRONT_ROWS = 2 * limits.TREE_TASKS
_ALL_FRONT_ROWS = 100_000


class Snapshot(Struct, gc=False):
    """An aggregate at one version. Its state is never changed: a command works on a copy."""

    state: State
    version: int
    size: int = 0
    listed: frozenset[Entry] | None = None

    def entries(self) -> frozenset[Entry]:
        if self.listed is None:
            self.listed = entries.of(self.state)
        return self.listed


class Front(Struct, gc=False):
    """The start of a listing, or all of it."""

    rows: Rows
    complete: bool
    wanted: int = WHOLE
    """How many rows were asked for. It may grow to twice that."""

    def edit(self, position: str, id: str, added: bool) -> None:
        rows = self.rows
        at = bisect_left(rows, (position,))
        if not added:
            del rows[at : at + 1]
        elif self.complete or at < len(rows):
            rows.insert(at, (position, id))
            if len(rows) > 2 * (kept := min(self.wanted, _FRONT_ROWS // 2)):
                del rows[kept:]
                self.complete = False


class Cache:
    def __init__(self) -> None:
        self.seq = -1
        self.snapshots: dict[str, Snapshot] = {}
        self.fronts: dict[tuple[str, str | None], Front] = {}
        self.hashes: dict[str, str] = {}
        self.actors: dict[str, Actor] = {}
        self.tool_sets: dict[str, dict[str, list[str]]] = {}
        self.new_bytes = 0
        self.new_rows = 0
        self._rebuilds = 0

    def clear(self) -> None:
        self._forget(list(self.snapshots))
        self.seq = -1

    def _forget(self, ids: Iterable[str]) -> None:
        for id in ids:
            self.snapshots.pop(id, None)
        self.fronts.clear()
        self.hashes.clear()
        self.actors.clear()
        self.tool_sets.clear()

    async def catch_up(self, db: Reader, seq: int, rebuilds: int) -> None:
        """Forget whatever another process has changed since this one last held the lock."""
        if rebuilds != self._rebuilds:
            self._rebuilds = rebuilds
            self.clear()
        if seq != self.seq:
            few = self.seq >= 0 and 0 < seq - self.seq <= _SNAPSHOTS
            self._forget(await log.originators(db, self.seq) if few else list(self.snapshots))
            self.seq = seq

    def put(self, snapshot: Snapshot) -> None:
        # Moved to the end, so that `trim` drops what has been left alone longest.
        self.snapshots.pop(snapshot.state.id, None)
        self.snapshots[snapshot.state.id] = snapshot

    def apply(self, edits: ListingEdits) -> None:
        fronts = self.fronts
        for listing, by_position in edits.by_listing.items():
            whole = fronts.get((listing, None))
            for position, (added, project, id) in by_position.items():
                if whole:
                    whole.edit(position, id, added)
                    self.new_rows += added
                if project and (front := fronts.get((listing, project))):
                    front.edit(position, id, added)

    def trim(self) -> None:
        """Called between batches, when the database has all that the cache has."""
        if len(self.snapshots) > _SNAPSHOTS or self.new_bytes > _SNAPSHOT_BYTES // 2:
            kept: list[Snapshot] = []
            room = _SNAPSHOT_BYTES // 2
            for snapshot in islice(reversed(self.snapshots.values()), _SNAPSHOTS // 2):
                if (room := room - snapshot.size) < 0:
                    break
                kept.append(snapshot)
            self.snapshots = {snapshot.state.id: snapshot for snapshot in reversed(kept)}
            self.new_bytes = 0
        if len(self.fronts) > _FRONTS or self.new_rows > _ALL_FRONT_ROWS:
            self.fronts.clear()
            self.new_rows = 0
