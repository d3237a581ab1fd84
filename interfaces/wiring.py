"""The one place where the application meets its infrastructure."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from ..application.board import Board, Options
from ..application.ports import Store, StoreUnusable
from ..domain.errors import Unavailable
from ..infrastructure import logs, settings
from ..infrastructure.settings import ServerSettings


class Site:
    """Where a board is kept, and the settings that it runs with."""

    def __init__(self, data: str | Path | None = None, **flags: Any) -> None:
        self.folder = settings.data_folder(data)
        self.settings: ServerSettings = settings.load(self.folder, flags)

    def configure_logs(self, level: str | None = None) -> None:
        logs.configure(level or self.settings.log_level)

    async def _connect(self, create: bool) -> Store:
        # Each engine is imported only where it is used, which shortens the start.
        if self.settings.db:
            from ..infrastructure.postgres import PostgresStore

            return await PostgresStore.open(self.settings.db)
        from ..infrastructure.sqlite import SqliteStore

        path = self.folder / settings.DATABASE_FILE
        if not path.exists():
            if not create:
                raise StoreUnusable(f"There is no board in {self.folder}. Check the folder, or run `callboard init`.")
            try:
                settings.make_private(self.folder)
            except OSError as error:
                raise StoreUnusable(f"Cannot use {self.folder} as the data folder: {error.strerror}") from error
        return await SqliteStore.open(path)

    @asynccontextmanager
    async def store(self, *, create: bool = True) -> AsyncGenerator[Store]:
        try:
            store = await self._connect(create)
            try:
                yield store
            finally:
                await store.close()
        except StoreUnusable as error:
            raise Unavailable(str(error)) from error

    @asynccontextmanager
    async def board(self, *, create: bool = True) -> AsyncGenerator[Board]:
        options = Options(self.settings.max_page_size, self.settings.idempotency_retention)
        async with self.store(create=create) as store, Board.open(store, options) as board:
            yield board
