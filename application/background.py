"""What a node does unasked: it follows other nodes, fires timers, shares presence and prunes old answers."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from . import idempotency
from .batch import Batch
from .clock import Clock
from .follower import Follower
from .loops import Step
from .ports import Store
from .presence import Presence
from .writer import Writer

_TIMER_SECONDS = 0.2
_HOUSEKEEPING_SECONDS = 1.0
_PRUNED_AT_ONCE = 5_000


@dataclass
class Background:
    store: Store
    clock: Clock
    writer: Writer
    follower: Follower
    presence: Presence
    check_ready: Callable[[], Awaitable[None]]
    idempotency_retention: int | None

    def steps(self) -> list[Step]:
        return [self._listen, self._follow, self._fire_timers, self._keep_house]

    async def _listen(self) -> None:
        await self.store.hint()
        self.follower.behind.set()

    async def _follow(self) -> None:
        await self.follower.behind.wait()
        self.follower.behind.clear()
        await self.follower.catch_up()

    async def _fire_timers(self) -> None:
        if await self.writer.timers.any_due(self.store, self.clock.millis()):
            await self.writer.tick()
            await asyncio.sleep(0.001)
        else:
            await asyncio.sleep(_TIMER_SECONDS)

    async def _keep_house(self) -> None:
        await asyncio.sleep(_HOUSEKEEPING_SECONDS)
        await self.check_ready()
        await self.save_presence()
        await self.presence.refresh(self.store, self.clock.millis())
        await self.prune_idempotency()

    async def save_presence(self, *, everything: bool = False) -> None:
        async def save(batch: Batch) -> None:
            self.presence.save(uses, batch.millis, batch.pending.writes)

        if uses := self.presence.unsaved(self.clock.millis(), everything=everything):
            await self.writer.chore(save)

    async def prune_idempotency(self) -> None:
        async def forget(batch: Batch) -> None:
            idempotency.forget(await idempotency.older_than(batch.tx, before, _PRUNED_AT_ONCE), batch.pending.writes)

        if (retention := self.idempotency_retention) is not None:
            before = self.clock.millis() - retention
            while await idempotency.older_than(self.store, before, 1):
                await self.writer.chore(forget)
