"""One request of a person who is logged in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ...application.board import Board
from ...application.call import Call
from ...application.logins import Logins
from ...application.messages.base import Message
from ...application.messages.projects import ListProjects
from ...application.messages.tasks import GetTasks
from ...domain import limits
from ...domain.actor import Actor
from ...domain.errors import Invalid, not_found
from ...projections.views import Page, ProjectView, TaskView
from .. import parsing
from .browser import Browser

R = TypeVar("R")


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
    _projects: list[ProjectView] | None = None

    async def send(
        self, kind: type[Message[R]], data: Mapping[str, Any], version: int | None = None, key: str | None = None
    ) -> R:
        return await self.board.send(parsing.parse(kind, data), Call(self.actor, key, version))

    async def ask(self, kind: type[Message[R]], /, **fields: Any) -> R:
        """Fields have their wire names, and may be text from the address. None is left out."""
        given = [(name, value) for name, value in fields.items() if value is not None]
        return await self.send(kind, parsing.from_texts(kind, given))

    async def everything(self, kind: type[Message[Page[R]]], /, **fields: Any) -> list[R]:
        page = await self.ask(kind, **fields)
        found = page.items
        while page.next_cursor:
            page = await self.ask(kind, cursor=page.next_cursor, **fields)
            found += page.items
        return found

    async def mention(self, ids: Iterable[str | None]) -> None:
        if missing := [id for id in dict.fromkeys(ids) if id and id not in self.tasks]:
            found = await self.send(GetTasks, {"ids": missing[: limits.BATCH]})
            self.tasks |= {task.id: task for task in found.items}

    async def projects(self) -> list[ProjectView]:
        if self._projects is None:
            self._projects = await self.everything(ListProjects)
        return self._projects

    async def project(self, name: str | None = None) -> ProjectView | None:
        """The project that is named, or in the address, or the only one. None stands for all."""
        projects, name = await self.projects(), name or self.browser.query.get("project")
        if name is None:
            return projects[0] if len(projects) == 1 else None
        for project in projects:
            if name == project.id or name.lower() == project.key.lower():
                return project
        raise not_found("project", name)

    async def check_login(self) -> None:
        await self.logins.actor(self.secret)


def whole_number(field: str, text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise Invalid(f"`{field}` must be a whole number.", field=field)
    return int(text)
