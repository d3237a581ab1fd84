"""The embedded store."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

import apsw
import msgspec

from ..application.ports import StoreDown, StoreUnusable
from ..projections.tables import Op, Row, Statement, Table
from . import statements

Connection = Any
"""An `apsw.Connection`, whose stubs name a type that Python 3.11 lacks."""

_TYPES: dict[type, str] = {str: "TEXT", int: "INTEGER", bytes: "BLOB"}
_LOCK_SECONDS = 15
_ON_LOOP_SECONDS = 0.01
_STEPS_BETWEEN_LOOKS = 20_000
_POLL_SECONDS = 0.1
_IDLE_READERS = 8
_OUTAGES = (
    apsw.BusyError,
    apsw.FullError,
    apsw.IOError,
    apsw.CantOpenError,
    apsw.ReadOnlyError,
    apsw.NoMemError,
)
_TABLE_NAMES = "SELECT name FROM sqlite_schema WHERE type = 'table'"


@lru_cache(maxsize=1024)
def _translate(sql: str) -> str:
    sql = re.sub(r"unnest\((\$\d+)::text\[\]\) (\w+)\(value\)", r"json_each(\1) \2", sql)
    # `$2, $1` would be bound in order of appearance; `?2, ?1` is bound by number.
    return re.sub(r"= ANY\((\$\d+)\)", r"IN (SELECT value FROM json_each(\1))", sql).replace("$", "?")


def _run(connection: Connection, sql: str, args: Sequence[Any]) -> Sequence[Row]:
    bound = [msgspec.json.encode(cast(Any, arg)).decode() if isinstance(arg, list) else arg for arg in args]
    try:
        return connection.execute(_translate(sql), bound).fetchall()
    except _OUTAGES as error:
        raise StoreDown(error) from error


@cache
def _write_sql(table: Table, op: Op) -> str:
    if op is Op.DELETE:
        return f"DELETE FROM {table.name} WHERE {' AND '.join(f'{column} = ?' for column in table.key)}"
    return statements.insert(table, op, f"VALUES ({', '.join('?' * len(table.columns))})")


def _index_sql(table: Table) -> str:
    """One statement for all rows, where a trigger would make FTS5 write a segment for each."""
    rows = f"SELECT rowid, {table.searched} FROM {table.name} WHERE {table.key[0]} = ANY($1) ORDER BY rowid"
    return f"INSERT OR REPLACE INTO {table.name}_fts (rowid, words) {rows}"


def _script(table: Table) -> list[str]:
    # Narrow rows are kept in their key's own tree; wide ones are better off beside it.
    wide = table.searched or bytes in table.columns.values()
    script = statements.create_table(table, _TYPES, "" if wide else " WITHOUT ROWID")
    if table.searched:
        # Rows are never deleted, so their rowids are dense, and a VACUUM leaves them as they are.
        script.append(
            f"CREATE VIRTUAL TABLE {table.name}_fts USING "
            "fts5(words, tokenize = ascii, detail = none, content = '', contentless_delete = 1)"
        )
    for verb in ("UPDATE", "DELETE") if table.append_only else ():
        script.append(
            f"CREATE TRIGGER {table.name}_no_{verb.lower()} BEFORE {verb} ON {table.name} "
            f"BEGIN SELECT RAISE(ABORT, 'the {table.name} is append-only'); END"
        )
    return script


def _connect(path: Path) -> Connection:
    connection = apsw.Connection(str(path), statementcachesize=512)
    connection.set_busy_timeout(_LOCK_SECONDS * 1000)
    return connection


class _Reader:
    """Reads on the event loop, where a seek takes microseconds, and moves to a thread if that takes long."""

    def __init__(self, path: Path) -> None:
        try:
            self.connection = _connect(path)
            self.connection.pragma("query_only", True)
        except _OUTAGES as error:
            raise StoreDown(error) from error
        self.in_thread = False
        self._deadline = 0.0

    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline

    async def fetch(self, sql: str, *args: Any) -> Sequence[Row]:
        self._deadline = time.monotonic() + _ON_LOOP_SECONDS
        self.connection.set_progress_handler(self._is_late, _STEPS_BETWEEN_LOOKS)
        try:
            with suppress(apsw.InterruptError):
                return _run(self.connection, sql, args)
        finally:
            # SQLite counts steps over all runs of a statement, so even a BEGIN would meet a past deadline at last.
            self.connection.set_progress_handler(None)
        self.in_thread = True
        rows = await asyncio.to_thread(_run, self.connection, sql, args)
        self.in_thread = False
        return rows


class _Transaction:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.has_changed_schema = False

    async def fetch(self, sql: str, *args: Any) -> Sequence[Row]:
        return _run(self._connection, sql, args)

    async def write(self, statements: Sequence[Statement]) -> None:
        try:
            for table, op, rows in statements:
                self._connection.executemany(_write_sql(table, op), rows)
                if table.searched:
                    _run(self._connection, _index_sql(table), [[row[0] for row in rows]])
        except _OUTAGES as error:
            raise StoreDown(error) from error

    async def create(self, tables: Iterable[Table]) -> None:
        existing = {row[0] for row in await self.fetch(_TABLE_NAMES)}
        self._execute(sql for table in tables if table.name not in existing for sql in _script(table))

    async def drop(self, names: Iterable[str]) -> None:
        # A text index's own tables go with it, so it must be dropped before they are named.
        ordered = sorted((name + end for name in names for end in ("", "_fts")), key=len)
        self._execute(f"DROP TABLE IF EXISTS {name}" for name in ordered)

    async def rename(self, table: Table, name: str) -> None:
        ends = ("", "_fts") if table.searched else ("",)
        self._execute(f"ALTER TABLE {table.name}{end} RENAME TO {name}{end}" for end in ends)

    def _execute(self, script: Iterable[str]) -> None:
        for sql in script:
            self.has_changed_schema = True
            self._connection.execute(sql)


class SqliteStore:
    clock_sql = "CAST(round(unixepoch('now', 'subsec') * 1000) AS INTEGER)"

    def __init__(self, path: Path, connection: Connection) -> None:
        self._path, self._connection = path, connection
        self._idle: list[_Reader] = []
        self._turn = asyncio.Lock()
        self._committer = ThreadPoolExecutor(1, "commit")

    @classmethod
    async def open(cls, path: Path) -> "SqliteStore":
        try:
            path.touch(mode=0o600)
            connection = _connect(path)
            store = cls(path, connection)
            connection.set_busy_timeout(0)
            await store._when_unlocked("PRAGMA journal_mode = WAL")
            await store._when_unlocked(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -32000; "
                "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864"
            )
        except (OSError, apsw.Error) as error:
            raise StoreUnusable(f"Cannot open {path}: {error}") from error
        return store

    async def _when_unlocked(self, sql: str) -> None:
        """SQLite's own busy handler would sleep on the event loop."""
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                self._connection.execute(sql).fetchall()
                return
            except apsw.BusyError as error:
                if time.monotonic() > deadline:
                    raise StoreDown(error) from error
                await asyncio.sleep(0.001)

    @asynccontextmanager
    async def write(self) -> AsyncGenerator[_Transaction]:
        connection = self._connection
        async with self._turn:
            try:
                await self._when_unlocked("BEGIN IMMEDIATE")
                changes = connection.total_changes()
                yield (transaction := _Transaction(connection))
                # Ending a transaction that changed nothing needs no fsync, and so no thread.
                if transaction.has_changed_schema or connection.total_changes() != changes:
                    await asyncio.get_running_loop().run_in_executor(self._committer, connection.execute, "COMMIT")
            except _OUTAGES as error:
                raise StoreDown(error) from error
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")

    @contextmanager
    def _reader(self) -> Generator[_Reader]:
        reader = self._idle.pop() if self._idle else _Reader(self._path)
        try:
            yield reader
        finally:
            if reader.in_thread:
                reader.connection.interrupt()  # Its caller was cancelled. It closes when the thread lets go.
            elif len(self._idle) < _IDLE_READERS:
                self._idle.append(reader)
            else:
                reader.connection.close()

    async def fetch(self, sql: str, *args: Any) -> Sequence[Row]:
        with self._reader() as reader:
            return await reader.fetch(sql, *args)

    @asynccontextmanager
    async def read(self) -> AsyncGenerator[_Reader]:
        with self._reader() as reader:
            reader.connection.execute("BEGIN")
            try:
                yield reader
            finally:
                if not reader.in_thread and reader.connection.in_transaction:
                    reader.connection.execute("ROLLBACK")

    async def containing(self, table: Table, beginnings: Sequence[str], workspace_id: str, limit: int) -> list[str]:
        sql = (
            f"SELECT t.rank FROM {table.name}_fts($1) f CROSS JOIN {table.name} t "
            "WHERE t.rowid = f.rowid AND t.workspace_id = $2 LIMIT $3"
        )
        query = " ".join(f'"{word}"*' for word in beginnings)
        return [row[0] for row in await self.fetch(sql, query, workspace_id, limit)]

    async def table_names(self) -> set[str]:
        return {row[0] for row in await self.fetch(_TABLE_NAMES)}

    async def hint(self) -> None:
        await asyncio.sleep(_POLL_SECONDS)

    async def close(self) -> None:
        self._committer.shutdown()
        while self._idle:
            self._idle.pop().connection.close()
        self._connection.close()
