"""The SQLite store when reads are late."""

import asyncio

from callboard.infrastructure import sqlite
from callboard.infrastructure.sqlite import SqliteStore


async def test_a_late_read_still_answers_and_no_deadline_outlives_its_read(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_ON_LOOP_SECONDS", -1)
    monkeypatch.setattr(sqlite, "_STEPS_BETWEEN_LOOKS", 1)
    store = await SqliteStore.open(tmp_path / "board.db")
    try:
        assert await store.fetch("SELECT 1") == [(1,)]
        monkeypatch.setattr(sqlite, "_ON_LOOP_SECONDS", 0.05)
        assert await store.fetch("SELECT 2") == [(2,)]
        await asyncio.sleep(0.06)
        async with store.read() as moment:
            assert await moment.fetch("SELECT 3") == [(3,)]
    finally:
        await store.close()
