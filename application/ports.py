"""What the application needs from a database."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from ..domain.errors import Unavailable
from ..projections.tables import Op, Reader, Row, Table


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
    async def write(self, statements: Sequence[tuple[Table, Op, list[Row]]]) -> None: ...

    async def create(self, tables: Iterable[Table]) -> None:
        """Make those of the tables that do not exist."""
        ...

    async def drop(self, tables: Iterable[Table]) -> None: ...


class Store(Reader, Protocol):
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
