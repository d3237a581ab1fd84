"""One query's view of the board."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from ..domain import instants
from ..domain.actor import Actor
from ..domain.aggregate import State
from ..domain.instants import Instant
from ..projections import listings, snapshots
from ..projections.listings import Search
from ..projections.paging import Window
from ..projections.views import Page
from . import lookup
from .call import Call
from .history import Replays
from .messages.base import Paged
from .ports import Store
from .presence import Presence
from .waits import Waits

S = TypeVar("S", bound=State)
V = TypeVar("V")


@dataclass(slots=True)
class Reading:
    db: Store
    call: Call
    actor: Actor
    millis: int
    max_page_size: int
    presence: Presence
    waits: Waits
    replays: Replays

    @property
    def now(self) -> Instant:
        return instants.from_millis(self.millis)

    async def peek(self, kind: type[S], id: str) -> S | None:
        return await snapshots.state(self.db, kind, id)

    async def ids(self, listing: str, limit: int) -> list[str]:
        return [id for _, id in await listings.first(self.db, listing, limit)]

    async def id_at(self, listing: str, position: str) -> str | None:
        return await listings.find(self.db, listing, position)

    async def projects(self, name: str | None) -> tuple[str, ...] | None:
        """The project that a query names, or else those that the token sees; None for all."""
        return ((await lookup.project(self, name)).id,) if name else self.actor.project_ids

    def limit(self, asked: int | None) -> int:
        return min(asked or self.max_page_size, self.max_page_size)

    def window(self, query: Paged[Any]) -> Window:
        return Window(self.limit(query.limit), query.cursor)

    async def states(self, search: Search, query: Paged[Any]) -> tuple[list[Any], str | None]:
        rows, cursor = await listings.page(self.db, search, self.window(query))
        return [state for _, state in rows], cursor

    async def page(self, search: Search, query: Paged[Any], view: Callable[[Any], V]) -> Page[V]:
        states, cursor = await self.states(search, query)
        return Page([view(state) for state in states], cursor)
