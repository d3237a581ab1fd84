"""Sends the webhooks that this node holds: each in order, at least once, and apart from the others."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import structlog
from msgspec.structs import astuple, replace

from ..domain.errors import Unauthorized, Unavailable
from ..domain.webhook import WebhookDeleted, WebhookState
from ..projections import snapshots
from ..projections.log import Record
from . import deliveries, streams
from .batch import Batch
from .call import Call
from .deliveries import DELIVERIES, Delivery
from .loops import repeating
from .ports import Courier, Post
from .tail import Published
from .waits import Wait

if TYPE_CHECKING:
    from .board import Board

HOLD_MS = 12_000
POST_SECONDS = 8
"""Shorter than a hold, so that a post never outlasts the hold that it began under."""
_RENEW_AFTER_MS = 2_000
_ROUND_SECONDS = 0.25
_FIRST_RETRY_SECONDS = 0.5
_LAST_RETRY_SECONDS = 300

_log = structlog.get_logger()


@dataclass(slots=True)
class _Sender:
    delivery: Delivery
    task: "asyncio.Task[None]"


class Webhooks:
    def __init__(self, board: "Board", courier: Courier) -> None:
        self._board, self._courier = board, courier
        self._node = secrets.token_hex(8)
        self._senders: dict[str, _Sender] = {}
        self._deleted: set[str] = set()

    @asynccontextmanager
    async def running(self) -> AsyncGenerator[None]:
        self._board.follower.listeners.append(self._notice)
        try:
            async with repeating([self._round]):
                yield
        finally:
            for sender in self._senders.values():
                sender.task.cancel()
            await asyncio.gather(*(sender.task for sender in self._senders.values()), return_exceptions=True)
            with suppress(Unavailable):
                if self._senders:
                    await self._board.writer.chore(self._let_go)

    def _notice(self, records: Sequence[Record]) -> None:
        for record in records:
            if record.topic == WebhookDeleted.TOPIC:
                self._deleted.add(record.originator_id)
                self._stop(record.originator_id)

    def _stop(self, id: str) -> None:
        if sender := self._senders.pop(id, None):
            sender.task.cancel()

    async def _round(self) -> None:
        await self.step()
        await asyncio.sleep(_ROUND_SECONDS)

    async def step(self) -> None:
        """Take the webhooks that nobody holds, renew the holds of this node, and save their progress."""
        self._deleted.clear()
        stored, millis = await deliveries.fetch(self._board.store), self._board.clock.millis()
        held = {id: row for id, row in stored.items() if row.node == self._node and not row.stopped}
        if any(self._next(row, millis) != row for row in stored.values()):

            async def hold(batch: Batch) -> None:
                held.clear()
                for row in (await deliveries.fetch(await batch.reader())).values():
                    if row.node != self._node:
                        self._stop(row.id)  # Another node has had it since, and has got further.
                    if (new := self._next(row, batch.millis)) != row:
                        batch.pending.writes.upsert(DELIVERIES, *astuple(new))
                    if new.node == self._node and not new.stopped:
                        held[new.id] = new

            await self._board.writer.chore(hold)
        for id in self._senders.keys() - held.keys():
            self._stop(id)
        for id, row in held.items():
            if sender := self._senders.get(id):
                sender.delivery.held_until = row.held_until
            elif id not in self._deleted:
                self._senders[id] = _Sender(row, asyncio.create_task(self._send_all(row)))

    def _next(self, row: Delivery, millis: int) -> Delivery:
        """The row as this node would store it."""
        if row.stopped or (row.node != self._node and row.held_until > millis):
            return row
        sender = self._senders.get(row.id) if row.node == self._node else None
        due = row.held_until - millis < HOLD_MS - _RENEW_AFTER_MS
        until = millis + HOLD_MS if due else row.held_until
        return replace(sender.delivery if sender else row, node=self._node, held_until=until)

    async def _let_go(self, batch: Batch) -> None:
        for row in (await deliveries.fetch(await batch.reader(), self._senders)).values():
            if row.node == self._node:
                batch.pending.writes.upsert(DELIVERIES, *astuple(replace(self._senders[row.id].delivery, held_until=0)))

    async def _send_all(self, delivery: Delivery) -> None:
        while True:
            try:
                return await self._follow(delivery)
            except Unauthorized:
                delivery.stopped, delivery.last_error = 1, "The token that created it no longer works."
                return None
            except Exception as error:
                if not isinstance(error, Unavailable):
                    _log.exception("webhook failed", id=delivery.id)
                await asyncio.sleep(1)

    async def _follow(self, delivery: Delivery) -> None:
        board = self._board
        webhook = await snapshots.state(board.store, WebhookState, delivery.id)
        assert webhook is not None
        creator = await board.authenticator.again(webhook.token_id, webhook.created_by)
        wanted = deliveries.selection(webhook, creator)
        with board.waits.open(Call(creator), webhook.workspace_id) as wait:
            runs = streams.follow(board.store, board.follower, wait, wanted, delivery.position)
            async with self._courier.route(delivery.url, delivery.secret) as post, aclosing(runs):
                async for run in runs:
                    for event in run:
                        await self._deliver(delivery, post, event, wait)
                    delivery.position = run.position

    async def _deliver(self, delivery: Delivery, post: Post, event: Published, wait: Wait) -> None:
        while True:
            # A node that cannot renew its hold must assume that another has taken over.
            while delivery.held_until - self._board.clock.millis() < POST_SECONDS * 1000:
                await asyncio.sleep(_ROUND_SECONDS)
            await wait.check_token()
            error = await post(f"{delivery.id}_{event.record.seq}", event.json, POST_SECONDS)
            if error is None:
                delivery.position, delivery.failures, delivery.last_error = event.record.seq, 0, None
                return
            delivery.failures, delivery.last_error = delivery.failures + 1, error
            await asyncio.sleep(min(_LAST_RETRY_SECONDS, _FIRST_RETRY_SECONDS * 2 ** min(delivery.failures - 1, 20)))
