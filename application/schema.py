"""The store's tables and versions: made on first start, and checked by every batch."""

from typing import NamedTuple

from ..projections import log, models
from ..projections.tables import Op, Reader, Table
from . import rebuild
from .clock import Clock
from .deliveries import DELIVERIES
from .idempotency import IDEMPOTENCY
from .logins import LOGINS
from .ports import Store, StoreUnusable
from .presence import PRESENCE

FORMAT = 1
"""Of the log and of the tables that cannot be rebuilt from it."""

VERSIONS = Table("versions", {"id": int, "format": int, "read_models": int, "rebuilds": int}, key=("id",))
KEPT_TABLES = (VERSIONS, log.LOG, IDEMPOTENCY, PRESENCE, LOGINS, DELIVERIES)


class Head(NamedTuple):
    seq: int
    millis: int
    rebuilds: int


async def _versions(db: Reader) -> tuple[int, int] | None:
    return next(((row[0], row[1]) for row in await db.fetch("SELECT format, read_models FROM versions")), None)


def _refusal(format: int, read_models: int) -> StoreUnusable:
    return StoreUnusable(
        f"The store has format {format} and read models {read_models}; this release has {FORMAT} and "
        f"{models.VERSION}. Use the release that last wrote to it, or a newer one."
    )


async def prepare(store: Store) -> None:
    """Make an empty store usable, and bring older read models up to date."""
    names = await store.table_names()
    ours = {table.name for table in (*KEPT_TABLES, *models.TABLES)}
    if VERSIONS.name not in names and (taken := sorted(names & ours)):
        raise StoreUnusable(f"The database has another program's tables: {', '.join(taken)}. Use an empty one.")
    if names >= ours and await _versions(store) == (FORMAT, models.VERSION):
        return
    async with store.write() as tx:
        await tx.create(KEPT_TABLES)
        format, read_models = await _versions(tx) or (FORMAT, 0)
        if format > FORMAT or read_models > models.VERSION:
            raise _refusal(format, read_models)
        if read_models < models.VERSION or (VERSIONS.name in names and not names >= ours):
            await rebuild.rebuild(tx)
            await tx.write([(VERSIONS, Op.UPSERT, [(1, FORMAT, models.VERSION, 0)])])


async def count_events(store: Store) -> int:
    """For work on the log alone, which must not change the store and needs no read model."""
    versions = await _versions(store) if VERSIONS.name in await store.table_names() else None
    if versions is None:
        raise StoreUnusable("There is no board in this store. Check the folder or the URL.")
    if versions[0] > FORMAT:
        raise _refusal(*versions)
    return await log.size(store)


async def check_current(store: Store) -> None:
    await check_head(store, store, Clock())
    if missing := sorted({table.name for table in models.TABLES} - await store.table_names()):
        raise StoreUnusable(f"These read models are missing: {', '.join(missing)}. Run `callboard rebuild`.")


async def check_head(db: Reader, store: Store, clock: Clock) -> Head:
    """Refuses a store that a newer release has taken over."""
    newest = "FROM log ORDER BY seq DESC LIMIT 1"
    last = f"(SELECT seq {newest}), (SELECT at {newest})"
    sql = f"SELECT format, read_models, rebuilds, {store.clock_sql}, {last} FROM versions"
    format, read_models, rebuilds, millis, seq, at = (await db.fetch(sql))[0]
    if (format, read_models) != (FORMAT, models.VERSION):
        raise _refusal(format, read_models)
    return Head(seq or 0, clock.observe(millis, at), rebuilds)
