"""Browser logins. A login stands for a token: it has that token's rights, and ends when the token does."""

import secrets
from collections.abc import Awaitable, Callable

from ..domain.actor import Actor
from ..domain.errors import Unauthorized
from ..domain.token import hash_of
from ..projections.tables import Reader, Table
from .authentication import Authenticator
from .batch import Batch
from .clock import Clock
from .jobs import Chore

LIFETIME_MS = 14 * 86_400_000

LOGINS = Table("logins", {"digest": str, "token_id": str, "principal_id": str, "expires_at": int}, key=("digest",))

Chores = Callable[[Chore], Awaitable[object]]
"""The writer's `chore`."""


class Logins:
    def __init__(self, db: Reader, chore: Chores, authenticator: Authenticator, clock: Clock) -> None:
        self._db, self._chore, self._authenticator, self._clock = db, chore, authenticator, clock

    async def start(self, actor: Actor) -> str:
        """Returns the login's secret, of which only the hash is kept."""
        secret = secrets.token_urlsafe(32)

        async def store(batch: Batch) -> None:
            writes = batch.pending.writes
            for (digest,) in await batch.tx.fetch("SELECT digest FROM logins WHERE expires_at <= $1", batch.millis):
                writes.delete(LOGINS, digest)
            writes.upsert(LOGINS, hash_of(secret), actor.token_id, actor.id, batch.millis + LIFETIME_MS)

        await self._chore(store)
        return secret

    async def actor(self, secret: str) -> Actor:
        sql = "SELECT token_id, principal_id FROM logins WHERE digest = $1 AND expires_at > $2"
        rows = await self._db.fetch(sql, hash_of(secret), self._clock.millis())
        if not rows:
            raise Unauthorized("You are logged out. Log in again.")
        return await self._authenticator.again(*rows[0])

    async def end(self, secret: str) -> None:
        async def forget(batch: Batch) -> None:
            batch.pending.writes.delete(LOGINS, hash_of(secret))

        await self._chore(forget)
