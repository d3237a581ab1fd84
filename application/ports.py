"""What the application needs from a database."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from ..domain.errors import Unavailable
from ..projections.tables import Reader, Statement, Table
from ..projections.words import TextIndex


class StoreDown(Unavailable):
    """The database is out of reach, locked or full. If a commit was under way, its outcome is unknown."""

    def __init__(self, cause: object) -> None:
        super().__init__(
            "The database is unavailable, and a write may or may not have been stored. Retry with the same "
            "Idempotency-Key."
        )
        self.cause = str(cause) or type(cause).__name__


class StoreUnusable(Exception):
    """The store cannot be opened, or is of a version that this release must not touch."""


class Transaction(Reader, Protocol):
    async def write(self, statements: Sequence[Statement]) -> None:
        """A failure may show only at the transaction's next use, or at its end."""
        ...

    async def create(self, tables: Iterable[Table]) -> None:
        """Make those of the tables that do not exist."""
        ...

    async def drop(self, names: Iterable[str]) -> None: ...

    async def rename(self, table: Table, name: str) -> None: ...


class Store(Reader, TextIndex, Protocol):
    clock_sql: str
    """An expression for the database's time, in milliseconds since 1970."""

    def write(self) -> AbstractAsyncContextManager[Transaction]:
        """Hold the log's write lock against every other process, and commit durably on leaving."""
        ...

    def read(self) -> AbstractAsyncContextManager[Reader]:
        """Several reads of one moment. For a single read, `fetch` is enough."""
        ...

    async def table_names(self) -> set[str]: ...

    async def hint(self) -> None:
        """Return when another process may have written, and in any case within a second."""
        ...

    async def close(self) -> None: ...


Post = Callable[[str, bytes, float], Awaitable[str | None]]
"""Sends a message's id and body within so many seconds. Returns what went wrong, if anything did."""


class Courier(Protocol):
    async def check(self, url: str) -> None:
        """Refuse a URL that can be seen to be out of bounds."""
        ...

    def route(self, url: str, secret: str) -> AbstractAsyncContextManager[Post]: ...


class Meter(Protocol):
    def command(self, name: str, outcome: str, seconds: float) -> None: ...

    def batch(self, size: int) -> None: ...
