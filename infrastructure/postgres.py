"""The store for several nodes."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Generator, Iterable, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import lru_cache
from itertools import count
from typing import Any

import asyncpg

from ..application.ports import StoreDown, StoreUnusable
from ..projections.log import LOG
from ..projections.tables import Op, Row, Statement, Table
from . import statements

_TYPES: dict[type, str] = {str: 'TEXT COLLATE "C"', int: "BIGINT", bytes: "BYTEA"}
_ARRAYS: dict[type, str] = {str: "text[]", int: "bigint[]", bytes: "bytea[]"}
_CHANNEL = "callboard"
_LOCK = int.from_bytes(b"callbord")
_BEGIN = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_LOCK})"
# PostgreSQL's idle timeout does not run while a statement is being prepared, or a result is waiting to be read.
_EVICT_FROZEN = f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
    WHERE l.locktype = 'advisory' AND l.granted AND l.database = a.datid AND a.datname = current_database()
    AND (l.classid::bigint << 32 | l.objid::bigint) = {_LOCK} AND a.wait_event_type = 'Client'
    AND a.state_change < clock_timestamp() - current_setting('idle_in_transaction_session_timeout')::interval
"""
_TABLE_NAMES = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
_READERS = 8
_POLL_SECONDS = 0.5
_PING_SECONDS = 1
_CONNECT_SECONDS = 5
_ANSWER_SECONDS = 30

_SESSION = {
    # Every statement here is a seek. Left to the statistics of a young table, a cached plan would scan it.
    "enable_seqscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "enable_material": "off",
    "enable_sort": "off",
    "plan_cache_mode": "force_generic_plan",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
}
_WRITER_SESSION = {
    **_SESSION,
    "synchronous_commit": "on",
    # Bounds how long a frozen node can hold the lock; the others wait a little longer than that.
    "idle_in_transaction_session_timeout": "10s",
    "lock_timeout": "11s",
}
_OPTIONS: dict[str, Any] = {
    "server_settings": {"application_name": "callboard"},
    "timeout": _CONNECT_SECONDS,
    "command_timeout": _ANSWER_SECONDS,
    "statement_cache_size": 512,
    "max_cached_statement_lifetime": 0,
    "max_cacheable_statement_size": 0,
}
_OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.PostgresSystemError,
    asyncpg.InternalServerError,  # Also a failure to write a file, where PostgreSQL has no code for its cause.
    asyncpg.LockNotAvailableError,
    asyncpg.DeadlockDetectedError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.ReadOnlySQLTransactionError,
)


@contextmanager
def _outages() -> Generator[None]:
    try:
        yield
    except _OUTAGES as error:
        if isinstance(error, ValueError):
            raise  # asyncpg reports an argument that it cannot encode as an interface error too.
        raise StoreDown(error) from error


def _lexemes(table: Table) -> str:
    """The words as they are: PostgreSQL's own parser would cut them otherwise than SQLite's."""
    return f"array_to_tsvector(string_to_array(btrim({table.searched}), ' '))"


@lru_cache(maxsize=512)
def _write_sql(shape: tuple[tuple[Table, Op], ...], node: str) -> str:
    """All of a batch's writes as one statement, each column an array: one round trip, however many rows."""
    parts: list[str] = []
    numbers = count(1)
    for table, op in shape:
        columns = table.key if op is Op.DELETE else tuple(table.columns)
        arrays = ", ".join(f"${next(numbers)}::{_ARRAYS[table.columns[column]]}" for column in columns)
        rows = f"unnest({arrays}) u({', '.join(columns)})"
        if op is Op.DELETE:
            match = " AND ".join(f"t.{column} = u.{column}" for column in columns)
            found = f"SELECT (SELECT ctid FROM {table.name} t WHERE {match}) FROM {rows}"
            parts.append(f"DELETE FROM {table.name} WHERE ctid = ANY(ARRAY({found}))")
        else:
            parts.append(statements.insert(table, op, f"SELECT * FROM {rows}"))
    notice = f"pg_notify('{_CHANNEL}', '{node}')" if (LOG, Op.INSERT) in shape else "1"
    return f"WITH {', '.join(f'w{at} AS ({part})' for at, part in enumerate(parts))} SELECT {notice}"


class _Session:
    def __init__(self, connection: Any, node: str = "") -> None:
        self._connection, self._node = connection, node

    async def fetch(self, sql: str, *args: Any) -> Sequence[Row]:
        with _outages():
            return await self._connection.fetch(sql, *args)

    async def execute(self, script: str) -> None:
        with _outages():
            await self._connection.execute(script)

    async def write(self, statements: Sequence[Statement]) -> None:
        sql = _write_sql(tuple((table, op) for table, op, _ in statements), self._node)
        await self.fetch(sql, *(column for _, _, rows in statements for column in zip(*rows, strict=True)))

    async def create(self, tables: Iterable[Table]) -> None:
        existing = {row[0] for row in await self.fetch(_TABLE_NAMES)}
        for table in tables:
            if table.name in existing:
                continue
            script = statements.create_table(table, _TYPES)
            # Told that a column has few values, the planner walks a shorter index and filters, which for a rare
            # value is a scan. Told nothing, it takes the index that matches the most columns.
            unsampled = ", ".join(f"ALTER {column} SET STATISTICS 0" for column in table.columns)
            script.append(f"ALTER TABLE {table.name} {unsampled}")
            if table.searched:
                script.append(f"CREATE INDEX ON {table.name} USING gin ({_lexemes(table)})")
            if table.append_only:
                script += [
                    f"CREATE OR REPLACE FUNCTION {table.name}_refuse() RETURNS trigger LANGUAGE plpgsql AS "
                    f"$$ BEGIN RAISE EXCEPTION 'the {table.name} is append-only'; END $$",
                    f"CREATE TRIGGER {table.name}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table.name} "
                    f"EXECUTE FUNCTION {table.name}_refuse()",
                ]
            await self.execute(";".join(script))

    async def drop(self, names: Iterable[str]) -> None:
        if listed := ", ".join(names):
            await self.execute(f"DROP TABLE IF EXISTS {listed}")

    async def rename(self, table: Table, name: str) -> None:
        await self.execute(f"ALTER TABLE {table.name} RENAME TO {name}")


async def _set_up(connection: Any, session: dict[str, str] = _SESSION) -> None:
    """By SET, as a connection pooler refuses these settings in the startup message."""
    await connection.execute(";".join(f"SET {name} = '{value}'" for name, value in session.items()))


async def _begin(connection: Any) -> None:
    """Take the write lock, by force if its holder is frozen."""
    with _outages():
        try:
            await connection.execute(_BEGIN)
        except asyncpg.LockNotAvailableError:
            await connection.execute("ROLLBACK")
            await connection.execute(_EVICT_FROZEN)
            await connection.execute(_BEGIN)


async def _keep_session(_: Any) -> None:
    """Readers leave no state behind, so the pool's reset would be a wasted round trip."""


class PostgresStore:
    clock_sql = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"

    def __init__(self, url: str, pool: "asyncpg.Pool[Any]") -> None:
        self._url, self._pool = url, pool
        self._node = secrets.token_hex(8)
        self._writer: asyncpg.Connection[Any] | None = None
        self._listening: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._noticed = asyncio.Event()

    @classmethod
    async def open(cls, url: str) -> "PostgresStore":
        try:
            # With a minimum, the pool would log a traceback for each try to keep it during an outage.
            pool = await asyncpg.create_pool(
                url, min_size=0, max_size=_READERS, init=_set_up, reset=_keep_session, **_OPTIONS
            )
            await pool.release(await pool.acquire())
        except (*_OUTAGES, ValueError, asyncpg.PostgresError) as error:
            # A malformed URL's error may quote a part of it, and that part may be the password.
            cause = "the URL is malformed" if isinstance(error, ValueError) else str(error) or "no answer"
            raise StoreUnusable(f"Cannot connect to PostgreSQL: {cause}") from None
        return cls(url, pool)

    async def _connect(self, session: dict[str, str]) -> "asyncpg.Connection[Any]":
        with _outages():
            connection = await asyncpg.connect(self._url, **_OPTIONS)
            try:
                await _set_up(connection, session)
            except BaseException:
                connection.terminate()
                raise
            return connection

    @asynccontextmanager
    async def write(self) -> AsyncGenerator[_Session]:
        async with self._turn:
            if self._writer is None or self._writer.is_closed():
                self._writer = await self._connect(_WRITER_SESSION)
            session = _Session(self._writer, self._node)
            try:
                await _begin(self._writer)
                yield session
                await session.execute("COMMIT")
            except BaseException:
                self._writer.terminate()  # Rolls back without waiting for a server that may not answer.
                raise

    @asynccontextmanager
    async def _reader(self) -> AsyncGenerator[_Session]:
        with _outages():
            connection = await self._pool.acquire()
        try:
            yield _Session(connection)
        except StoreDown as error:
            if isinstance(error.__cause__, TimeoutError):
                # The pool's other connections have most likely gone silent too, and each would cost another wait.
                await self._pool.expire_connections()
            with suppress(asyncpg.InterfaceError):
                connection.terminate()
            raise
        finally:
            with suppress(*_OUTAGES):
                await self._pool.release(connection)

    async def fetch(self, sql: str, *args: Any) -> Sequence[Row]:
        async with self._reader() as session:
            return await session.fetch(sql, *args)

    @asynccontextmanager
    async def read(self) -> AsyncGenerator[_Session]:
        async with self._reader() as session:
            is_down = False
            try:
                await session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield session
            except StoreDown:
                is_down = True  # The connection is about to be dropped, so do not wait for it again.
                raise
            finally:
                if not is_down:
                    with suppress(StoreDown):
                        await session.execute("ROLLBACK")

    async def containing(self, table: Table, beginnings: Sequence[str], workspace_id: str, limit: int) -> list[str]:
        sql = (
            f"SELECT rank FROM {table.name} WHERE {_lexemes(table)} @@ $1::text::tsquery AND workspace_id = $2 LIMIT $3"
        )
        query = " & ".join(f"'{word}':*" for word in beginnings)
        return [row[0] for row in await self.fetch(sql, query, workspace_id, limit)]

    async def table_names(self) -> set[str]:
        return {row[0] for row in await self.fetch(_TABLE_NAMES)}

    def _on_notice(self, _connection: object, _pid: int, _channel: str, node: object) -> None:
        if node != self._node:
            self._noticed.set()

    async def _listen(self) -> None:
        """Returns when its connection fails, or cannot be made."""
        with suppress(StoreDown, asyncpg.PostgresError), _outages():
            connection = await self._connect(_SESSION)
            try:
                await connection.add_listener(_CHANNEL, self._on_notice)
                while True:
                    await asyncio.sleep(_PING_SECONDS)
                    await connection.execute("SELECT 1")  # A connection that only receives would never fail.
            finally:
                connection.terminate()

    async def hint(self) -> None:
        """A notice is lost while its connection is down, so this also returns by the clock."""
        if self._listening is None or self._listening.done():
            self._listening = asyncio.create_task(self._listen())
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS):
                await self._noticed.wait()
        self._noticed.clear()

    async def close(self) -> None:
        if self._listening:
            self._listening.cancel()
            await asyncio.wait([self._listening])
        with suppress(*_OUTAGES):
            async with asyncio.timeout(_CONNECT_SECONDS):
                await asyncio.gather(self._pool.close(), *([self._writer.close()] if self._writer else []))
        self._pool.terminate()
