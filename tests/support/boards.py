"""A board in the test's own process, on a real database, with a clock that the test moves."""

from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import ClassVar

import httpx

from callboard.application.board import Board, Options
from callboard.application.call import Call
from callboard.application.clock import Clock
from callboard.application.messages.access import FoundWorkspace
from callboard.domain import instants
from callboard.interfaces.http.app import create_app
from callboard.interfaces.wiring import Site
from tests.support.api import Api

START = "2030-01-01T00:00:00.000Z"


@dataclass
class Place:
    """Where a board is kept."""

    data: Path
    db: str | None

    def site(self):
        return Site(self.data, db=self.db)

    def flags(self):
        return ["--db", self.db] if self.db else ["--data", str(self.data)]


class ManualClock(Clock):
    def __init__(self):
        self.at = instants.to_millis(START)

    def observe(self, database_millis, last_event_at):
        return self.at

    def millis(self):
        return self.at


@dataclass
class App:
    board: Board
    clock: ManualClock
    http: httpx.AsyncClient

    async def workspace(self, name="default"):
        """A new workspace's admin."""
        founding = await self.board.send(FoundWorkspace(name=name, admin_name="admin"), Call(None))
        return Api(self.http, founding.secret, founding.principal.id, founding.token.id)

    async def pass_time(self, millis):
        """Move the clock, and fire the timers that are then due."""
        self.clock.at += millis
        while await self.board.writer.timers.any_due(self.board.store, self.clock.at):
            await self.board.writer.tick()


class _Routes:
    """The HTTP application, lent to one board after another: making one takes longer than most tests."""

    spare: ClassVar[list] = []

    def __init__(self):
        self.board, self.asgi = None, create_app(self)

    def __getattr__(self, name):
        return getattr(self.board, name)

    @classmethod
    @contextmanager
    def of(cls, board):
        routes = cls.spare.pop() if cls.spare else cls()
        routes.board = board
        try:
            yield routes.asgi
        finally:
            cls.spare.append(routes)


@asynccontextmanager
async def open_app(place, clock=None, seed=None, **options):
    clock = clock or ManualClock()
    options = Options(**{"background": False, **options})
    async with place.site().store() as store, Board.open(store, options, clock, Random(seed)) as board:
        with _Routes.of(board) as asgi:
            async with httpx.AsyncClient(transport=httpx.ASGITransport(asgi), base_url="http://board") as http:
                yield App(board, clock, http)
