"""The files that a board keeps in its data folder."""

from pathlib import Path

CONFIG_FILE = "config.json"
DATABASE_FILE = "callboard.db"


def is_ours(path: Path) -> bool:
    return path.name in (CONFIG_FILE, DATABASE_FILE, f"{DATABASE_FILE}-wal", f"{DATABASE_FILE}-shm")


def is_of_a_board(path: Path) -> bool:
    """Whether it is, or would be taken for, a file of some board on SQLite."""
    path = path.resolve()
    return is_ours(path) and (path.parent / DATABASE_FILE).exists()
