"""Replacing the read models with new ones, filled from the log."""

import re
import secrets
from dataclasses import replace

from ..projections import models
from .ports import Store, Transaction
from .refill import Progress, Target, no_progress, refill

_UNFINISHED = re.compile(r"new[0-9a-f]{6}_")


async def rebuild(tx: Transaction, progress: Progress = no_progress) -> None:
    """In place and in one transaction, for a store that nobody is using."""
    await tx.drop(table.name for table in models.TABLES)
    await tx.create(models.TABLES)
    await refill(tx, Target.within(tx), progress)


async def rebuild_beside(store: Store, progress: Progress = no_progress) -> None:
    """Fill new tables while the board goes on, and swap them in at the end. An interruption changes nothing."""
    prefix = f"new{secrets.token_hex(3)}_"
    tables = {table: replace(table, name=prefix + table.name) for table in models.TABLES}
    left_over = [name for name in await store.table_names() if _UNFINISHED.match(name)]
    async with store.write() as tx:
        await tx.drop(left_over)
        await tx.create(tables.values())
    position = await refill(store, Target.committing(store, tables), progress)
    async with store.write() as tx:
        await refill(tx, Target.within(tx, tables), position=position)
        await tx.drop(table.name for table in tables)
        for table, new in tables.items():
            await tx.rename(new, table.name)
        # Tells every writer to forget what it has cached from the old tables.
        await tx.fetch("UPDATE versions SET rebuilds = rebuilds + 1")
