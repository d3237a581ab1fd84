"""The first successful answer under each key."""

from collections.abc import Collection
from hashlib import blake2b
from typing import Any

import msgspec

from ..projections.tables import Reader, Table, Writes
from .messages.base import Command

IDEMPOTENCY = Table(
    "idempotency",
    {"key": str, "request": str, "created_at": int, "projects": str, "task_version": int, "body": bytes},
    key=("key",),
    indexes=(("created_at",),),
    nullable=frozenset({"task_version"}),
)

_encode = msgspec.json.Encoder(order="deterministic").encode


class Stored(msgspec.Struct, frozen=True, gc=False):
    key: str
    request: str
    created_at: int
    projects: str
    """Space-separated. A token that does not see them all gets no replay."""
    task_version: int | None
    body: bytes


def key_of(principal_id: str, key: str) -> str:
    return blake2b(f"{principal_id}{key}".encode(), digest_size=16).hexdigest()


def request_of(command: Command[Any]) -> str:
    return blake2b(type(command).__name__.encode() + _encode(command), digest_size=16).hexdigest()


async def fetch(db: Reader, keys: Collection[str]) -> dict[str, Stored]:
    sql = f"SELECT {', '.join(IDEMPOTENCY.columns)} FROM idempotency WHERE key = ANY($1)"
    return {row[0]: Stored(*row) for row in await db.fetch(sql, list(keys))} if keys else {}


async def older_than(db: Reader, millis: int, limit: int) -> list[str]:
    sql = "SELECT key FROM idempotency WHERE created_at < $1 ORDER BY created_at LIMIT $2"
    return [row[0] for row in await db.fetch(sql, millis, limit)]


def forget(keys: Collection[str], writes: Writes) -> None:
    for key in keys:
        writes.delete(IDEMPOTENCY, key)
