"""The application as every interface sees it: authenticate, then send a message or follow the log."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any, TypeVar, cast

import msgspec

from ..domain.actor import Actor
from ..domain.errors import Unavailable
from ..projections.views import task_version
from . import queries, schema, streams
from .authentication import Authenticator
from .background import Background
from .call import Answer, Call
from .clock import Clock
from .follower import Follower
from .handlers import HANDLERS
from .history import Replays
from .loops import repeating
from .messages.audit import ExportAuditLog
from .messages.base import Command, Message, answer_type
from .messages.claims import ClaimNext
from .messages.events import ListEvents
from .messages.tasks import GetTask
from .messages.webhooks import CreateWebhook
from .ports import Courier, Store, StoreUnusable
from .presence import Presence
from .reading import Reading
from .tail import Run
from .turns import Turns
from .waiters import Waiters
from .waiting import claim_when_there_is_work
from .waits import Waits
from .work import Surroundings
from .writer import Writer

R = TypeVar("R")


@dataclass(frozen=True)
class Options:
    max_page_size: int = 1_000
    idempotency_retention: int | None = None
    """Milliseconds; None is for ever."""
    background: bool = True
    """Without it, timers fire only as part of a write, and nothing is done unasked."""


class Board:
    def __init__(self, store: Store, options: Options, clock: Clock, random: Random, seq: int) -> None:
        self.store, self.options, self.clock = store, options, clock
        self.presence = Presence()
        self.authenticator = Authenticator(store, clock)
        self.waits = Waits(self.authenticator, clock)
        self.waiters = Waiters()
        self.follower = Follower(store, self.waiters, seq)
        self.follower.listeners += [self.authenticator.notice, self.presence.notice, self.waits.notice]
        self.writer = Writer(store, clock, Surroundings(self.presence, random), self.follower.offer)
        self.background = Background(
            store, clock, self.writer, self.follower, self.presence, self.check_ready, options.idempotency_retention
        )
        self._replays = Replays()
        self._turns = Turns()
        self.courier: Courier | None = None
        self.open_streams = 0

    @classmethod
    @asynccontextmanager
    async def open(
        cls, store: Store, options: Options, clock: Clock | None = None, random: Random | None = None
    ) -> AsyncGenerator["Board"]:
        """On leaving, every accepted command is answered first."""
        clock = clock or Clock()
        await schema.prepare(store)
        seq, millis, _ = await schema.check_head(store, store, clock)
        board = cls(store, options, clock, random or Random(), seq)
        await board.presence.refresh(store, millis)
        writing = asyncio.create_task(board.writer.run())
        try:
            async with repeating(board.background.steps() if options.background else []):
                yield board
        finally:
            board.waits.end_all()
            with suppress(Unavailable):
                await board.background.save_presence(everything=True)
            board.writer.close()
            await writing

    async def authenticate(self, secret: str | None, *, for_command: bool = False) -> Actor:
        actor = await self.authenticator.actor(secret, for_command=for_command)
        self.presence.note(actor, self.clock.millis())
        return actor

    async def answer(self, message: Message[Any], call: Call) -> Answer:
        """Handle a message, and answer in JSON."""
        if not isinstance(message, Command):
            result = await self.send(message, call)
            return Answer(msgspec.json.encode(result), task_version(result))
        if call.actor:
            call.actor.require(*message.SCOPES)
        if isinstance(message, ClaimNext) and message.wait_seconds:
            return await claim_when_there_is_work(message, self.reading(message, call), self.waiters, self.writer)
        if isinstance(message, CreateWebhook) and self.courier:
            await self.courier.check(message.url)  # It may look a name up, which is no work for under the lock.
        return await self.writer.submit(message, call)

    async def send(self, message: Message[R], call: Call) -> R:
        """Handle a message, and answer with its view."""
        if isinstance(message, Command):
            answer = await self.answer(message, call)
            return cast(R, msgspec.json.decode(answer.body, type=answer_type(type(message))))
        reading = self.reading(message, call)
        read = partial(HANDLERS[type(message)], message, reading)
        if isinstance(message, GetTask) and message.wait_seconds:
            return await read()  # A long poll would keep its turn while it sleeps.
        return await self._turns.take(reading.actor.token_id, read)

    def reading(self, query: Message[Any], call: Call) -> Reading:
        assert call.actor is not None, "a query needs a caller"
        call.actor.require(*query.SCOPES)
        size = self.options.max_page_size
        return Reading(
            self.store, call, call.actor, self.clock.millis(), size, self.presence, self.waits, self._replays
        )

    @asynccontextmanager
    async def stream(self, query: ListEvents, call: Call) -> AsyncGenerator[AsyncGenerator[Run]]:
        """Entering refuses what must be refused; after that the stream only ends."""
        selection = await queries.events.selection(query, self.reading(query, call))
        with self.waits.open(call, selection.workspace_id) as wait:
            self.open_streams += 1
            try:
                yield streams.follow(self.store, self.follower, wait, selection, query.after)
            finally:
                self.open_streams -= 1

    async def audit_log(self, query: ExportAuditLog, call: Call) -> AsyncGenerator[bytes]:
        return await queries.audit.export(query, self.reading(query, call))

    async def check_ready(self) -> None:
        try:
            await schema.check_head(self.store, self.store, self.clock)
        except StoreUnusable as error:
            raise Unavailable(str(error)) from error
