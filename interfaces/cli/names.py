"""The names and keys that tables show in place of ids."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from ...application.messages.access import GetNames
from ...application.messages.projects import GetProject
from ...application.messages.tasks import GetTask
from ..client import BoardError, Client

_AT_ONCE = 8
_IN_A_URL = 100


class Id(str):
    """A cell that is shown by its name."""


def named(id: str | None) -> Id | None:
    return Id(id) if id else None


class Names:
    """What the token may not look up keeps its id."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._known: dict[str, str] = {}
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def of(self, id: str) -> str:
        await self.learn([id])
        return self._known[id]

    async def learn(self, ids: Iterable[str]) -> None:
        new = set(ids) - self._known.keys()
        self._known |= {id: str(id) for id in new}
        lookups = [self._learn_key(str(id)) for id in new if id.startswith(("tsk_", "prj_"))]
        people = [str(id) for id in new if id.startswith(("usr_", "agt_"))]
        lookups += [self._learn_principals(people[at : at + _IN_A_URL]) for at in range(0, len(people), _IN_A_URL)]
        await asyncio.gather(*lookups)

    def shown(self, cell: object) -> object:
        return self._known[cell] if isinstance(cell, Id) else cell

    async def _learn_key(self, id: str) -> None:
        async with self._turns:
            with suppress(BoardError):
                send = self._client.send
                found = await send(GetTask(id=id)) if id.startswith("tsk_") else await send(GetProject(id=id))
                self._known[id] = found.key

    async def _learn_principals(self, ids: list[str]) -> None:
        with suppress(BoardError):
            self._known |= {each.id: each.name for each in (await self._client.send(GetNames(ids=ids))).items}
