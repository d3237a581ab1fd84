"""One command's view of the board. Nothing that it does is seen by others until it is accepted."""

from random import Random
from typing import Any, TypeVar

from ..domain.actor import Actor
from ..domain.aggregate import Aggregate, Creation, Occasion, State
from ..domain.ids import ID_LENGTH, Ids
from ..domain.policy import Policy, policy_of
from ..domain.project import ProjectState
from ..domain.queue_item import QueueItem
from ..domain.task.aggregate import Task
from ..domain.task.state import TaskState
from ..projections import entries, listings
from ..projections.entries import Entry
from ..projections.listings import WHOLE
from .authentication import actor_from
from .batch import Batch
from .cache import Front, Snapshot
from .call import Call
from .listing_edits import ListingEdits, Rows
from .presence import Presence

A = TypeVar("A", bound=Aggregate[Any])
S = TypeVar("S", bound=State)

_NOWHERE = frozenset[Entry]()
_EMPTY = Front([], True)


class Surroundings:
    """What all commands of a process share."""

    def __init__(self, presence: Presence, random: Random) -> None:
        self.presence = presence
        self.random = random
        self.ids = Ids(random)


async def current_actor(batch: Batch, token_id: str, principal_id: str) -> Actor:
    """Who a token acts as under the lock, where no revocation can be missed."""
    actor = batch.cache.actors.get(token_id)
    if actor is None or (actor.expires_at and actor.expires_at <= batch.now):
        await batch.load((token_id, principal_id))
        token, principal = (batch.cache.snapshots[id].state for id in (token_id, principal_id))
        actor = batch.cache.actors[token_id] = actor_from(token, principal, batch.now)
    return actor


class UnitOfWork:
    def __init__(self, batch: Batch, around: Surroundings, call: Call, actor: Actor | None) -> None:
        self.batch = batch
        self.call = call
        self.presence = around.presence
        self.occasion = Occasion(batch.millis, batch.now, actor, around.ids, around.random)
        self.reacted: dict[str, TaskState] = {}
        """Each task as it was when the rest of the board last reacted to it."""
        self.unrouted: dict[str, QueueItem] = {}
        self._loaded: dict[str, Aggregate[Any]] = {}
        self._created: set[str] = set()
        self._edits = ListingEdits()
        self._listed: dict[str, frozenset[Entry]] = {}
        self._staged = 0
        self._numbers: dict[str, int] = {}

    @property
    def actor(self) -> Actor:
        assert self.occasion.actor is not None, "this command needs a caller"
        return self.occasion.actor

    async def load(self, ids: list[str]) -> None:
        """Fetch several aggregates with one query."""
        await self.batch.load(id for id in ids if id not in self._loaded)

    def has(self, id: str) -> bool:
        """Whether an aggregate that was passed to `load` exists."""
        return id in self._loaded or id in self.batch.cache.snapshots

    async def peek(self, kind: type[S], id: str) -> S | None:
        """An aggregate's state, to read only."""
        holder = self._loaded.get(id) or await self.batch.snapshot(id)
        return holder.state if holder and isinstance(holder.state, kind) else None

    async def state(self, kind: type[S], id: str) -> S:
        """As `peek`, for an id that the board itself has stored."""
        state = await self.peek(kind, id)
        assert state is not None, f"{id} is missing"
        return state

    async def states(self, kind: type[S], ids: list[str]) -> list[S]:
        await self.load(ids)
        return [await self.state(kind, id) for id in ids]

    async def get(self, kind: type[A], id: str) -> A:
        """An aggregate that is known to exist, to change."""
        aggregate = self._loaded.get(id)
        if aggregate is None:
            snapshot = await self.batch.snapshot(id)
            assert snapshot is not None, f"{id} is missing"
            aggregate = self._loaded[id] = kind.restore(snapshot.state.copy(), snapshot.version)
            aggregate.occasion = self.occasion
            if isinstance(aggregate, Task) and isinstance(snapshot.state, TaskState):
                aggregate.policy = await self.policy(aggregate.state.project_id)
                self.reacted[id] = snapshot.state
        assert isinstance(aggregate, kind)
        return aggregate

    async def tasks(self, ids: list[str]) -> list[Task]:
        await self.load(ids)
        return [await self.get(Task, id) for id in ids]

    async def policy(self, project_id: str) -> Policy:
        return policy_of((await self.state(ProjectState, project_id)).settings)

    def create(self, kind: type[A], workspace_id: str, id: str, event: Creation) -> A:
        aggregate = self._loaded[id] = kind.create(self.occasion, workspace_id, id, event)
        self._created.add(id)
        return aggregate

    async def rows(self, listing: str, limit: int = WHOLE, project: str | None = None) -> Rows:
        """The start of a listing, as this command has left it so far."""
        self._stage()
        if listing[-ID_LENGTH:] in self._created:
            return self._edits.over([], True, listing, project)[:limit]
        needed = limit + self._edits.removed(listing)
        front = await self.batch.front(listing, needed, project)
        whole = front.complete and len(front.rows) <= needed
        return self._edits.over(front.rows[:needed], whole, listing, project)[:limit]

    async def ids(self, listing: str, limit: int = WHOLE) -> list[str]:
        return [id for _, id in await self.rows(listing, limit)]

    async def next_number(self, project_id: str) -> int:
        if project_id not in self._numbers:
            last = await self.rows(entries.numbers(project_id), 1)
            self._numbers[project_id] = entries.number_at(last[0][0]) if last else 0
        self._numbers[project_id] += 1
        return self._numbers[project_id]

    async def id_at(self, listing: str, position: str) -> str | None:
        """For a listing whose entries are never removed."""
        self._stage()
        for edits in (self._edits, self.batch.pending.edits):
            if edit := edits.by_listing.get(listing, {}).get(position):
                return edit[2]
        return await listings.find(self.batch.tx, listing, position)

    async def load_listings(self, names: list[str]) -> None:
        await self.batch.load_listings([name for name in names if name[-ID_LENGTH:] not in self._created])

    async def sizes(self, names: list[str]) -> list[int]:
        self._stage()
        await self.load_listings(names)
        fronts, edits = self.batch.cache.fronts, self._edits
        return [len(fronts.get((name, None), _EMPTY).rows) + edits.growth(name) for name in names]

    def _stage(self) -> None:
        """Work out what the events since the last call did to the listings."""
        journal = self.occasion.journal
        if self._staged == len(journal):
            return
        changed = {aggregate.id: aggregate for aggregate, _ in journal[self._staged :]}
        self._staged = len(journal)
        for id, aggregate in changed.items():
            old = self._listed.get(id)
            if old is None:
                old = _NOWHERE if id in self._created else self.batch.cache.snapshots[id].entries()
            new = self._listed[id] = entries.of(aggregate.state)
            self._edits.move(id, old, new)

    async def accept(self) -> None:
        self._stage()
        changed: list[Snapshot] = []
        for id, listed in self._listed.items():
            aggregate = self._loaded[id]
            changed.append(Snapshot(aggregate.state, aggregate.version, 0, listed))
            if id in self._created and isinstance(aggregate, Task):
                # Known to be empty, which saves a query when the task closes.
                self.batch.cache.fronts[entries.dependents(id), None] = Front([], True)
        actor = self.occasion.actor
        await self.batch.accept(self.occasion.journal, changed, self._edits, actor and actor.owner)

    def project_ids(self) -> set[str]:
        """The projects that this command has loaded anything of."""
        return {project for each in self._loaded.values() if (project := each.state.place()[0])}
