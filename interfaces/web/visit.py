"""One request of a person who is logged in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ...application.board import Board
from ...application.call import Call
from ...application.logins import Logins
from ...application.messages.base import Message
from ...application.messages.projects import GetProject, ListProjects
from ...application.messages.tasks import GetTasks
from ...domain import limits
from ...domain.actor import Actor
from ...domain.errors import Invalid
from ...projections.views import Page, ProjectView, TaskView
from .. import parsing
from .browser import Browser

R = TypeVar("R")

_OFFERED_PROJECTS = 20


@dataclass
class Visit:
    board: Board
    logins: Logins
    browser: Browser
    secret: str
    actor: Actor
    position: int
    """Of the log, before anything was read: the page shows at least this much."""
    tasks: dict[str, TaskView] = field(default_factory=dict[str, TaskView])
    """The tasks that the page mentions, by id."""
    _projects: Page[ProjectView] | None = None

    async def send(
        self, kind: type[Message[R]], data: Mapping[str, Any], version: int | None = None, key: str | None = None
    ) -> R:
        return await self.board.send(parsing.parse(kind, data), Call(self.actor, key, version))

    async def ask(self, kind: type[Message[R]], /, **fields: Any) -> R:
        """Fields have their wire names, and may be text from the address. None is left out."""
        given = [(name, value) for name, value in fields.items() if value is not None]
        return await self.send(kind, parsing.from_texts(kind, given))

    async def mention(self, ids: Iterable[str | None]) -> None:
        if missing := [id for id in dict.fromkeys(ids) if id and id not in self.tasks]:
            found = await self.send(GetTasks, {"ids": missing[: limits.BATCH]})
            self.tasks |= {task.id: task for task in found.items}

    async def projects(self) -> Page[ProjectView]:
        """The first few, which every page offers."""
        if self._projects is None:
            self._projects = await self.ask(ListProjects, limit=_OFFERED_PROJECTS)
        return self._projects

    async def only_project(self) -> ProjectView | None:
        first = await self.projects()
        return first.items[0] if len(first.items) == 1 and not first.next_cursor else None

    async def project(self, name: str | None = None) -> ProjectView | None:
        """The project that is named, or in the address, or the only one. None stands for all."""
        name = name or self.browser.query.get("project")
        return await self.ask(GetProject, id=name) if name else await self.only_project()

    async def check_login(self) -> None:
        await self.logins.actor(self.secret)


def whole_number(field: str, text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise Invalid(f"`{field}` must be a whole number.", field=field)
    return int(text)
