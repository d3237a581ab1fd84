"""Finding what a caller names, by id, key or name. What it may not see does not exist."""

from typing import Protocol, TypeVar

from ..domain.actor import Actor
from ..domain.aggregate import State
from ..domain.approval import ApprovalRecord
from ..domain.errors import Invalid, not_found
from ..domain.ids import ID_LENGTH
from ..domain.principal import PrincipalState
from ..domain.project import ProjectState
from ..domain.task.state import TaskState
from ..domain.token import TokenState
from ..domain.webhook import WebhookState
from ..projections import entries

S = TypeVar("S", bound=State)


class Source(Protocol):
    """A command's unit of work, or a query's reading."""

    @property
    def actor(self) -> Actor: ...
    async def peek(self, kind: type[S], id: str) -> S | None: ...
    async def ids(self, listing: str, limit: int) -> list[str]: ...
    async def id_at(self, listing: str, position: str) -> str | None: ...


async def _by_id(source: Source, kind: type[S], id: str | None) -> S | None:
    state = await source.peek(kind, id) if id and len(id) == ID_LENGTH else None
    return state if state and source.actor.sees(state.workspace_id, state.place()[0]) else None


async def _by_listing(source: Source, kind: type[S], listing: str) -> S | None:
    return await _by_id(source, kind, next(iter(await source.ids(listing, 1)), None))


def _found(state: S | None, kind: str, name: str) -> S:
    if state is None:
        raise not_found(kind, name)
    return state


async def _project(source: Source, name: str) -> ProjectState | None:
    by_key = entries.keyed(source.actor.workspace_id, name)
    return await _by_id(source, ProjectState, name) or await _by_listing(source, ProjectState, by_key)


async def project(source: Source, name: str) -> ProjectState:
    return _found(await _project(source, name), "project", name)


async def only_project(source: Source) -> ProjectState:
    actor = source.actor
    ids = actor.project_ids
    if ids is None:
        ids = await source.ids(entries.projects(actor.workspace_id), 2)
    if len(ids) != 1:
        problem = "sees several projects. Name one" if ids else "sees no project. Create one, and name it"
        raise Invalid(f"This token {problem} in `projectId`.", field="projectId")
    return await project(source, ids[0])


async def find_task(source: Source, name: str) -> TaskState | None:
    found = await _by_id(source, TaskState, name)
    if found is None:
        key, _, number = name.rpartition("-")
        if number.isascii() and number.isdigit() and len(number) < 12 and (home := await _project(source, key)):
            id = await source.id_at(entries.numbers(home.id), entries.number_position(int(number)))
            found = await _by_id(source, TaskState, id)
    return found


async def task(source: Source, name: str) -> TaskState:
    return _found(await find_task(source, name), "task", name)


async def find_principal(source: Source, name: str) -> PrincipalState | None:
    by_name = entries.named(source.actor.workspace_id, name)
    return await _by_id(source, PrincipalState, name) or await _by_listing(source, PrincipalState, by_name)


async def principal(source: Source, name: str) -> PrincipalState:
    return _found(await find_principal(source, name), "principal", name)


async def human(source: Source, name: str, field: str) -> PrincipalState:
    found = await principal(source, name)
    if found.owner or found.disabled:
        raise Invalid(f'`{field}` must be a human who is not disabled, and "{found.name}" is not.', field=field)
    return found


async def token(source: Source, id: str) -> TokenState:
    """A token that reaches further than the caller's own is not the caller's to see."""
    found = await _by_id(source, TokenState, id)
    return _found(found if found and source.actor.covers(found.project_ids) else None, "token", id)


async def approval(source: Source, id: str) -> ApprovalRecord:
    return _found(await _by_id(source, ApprovalRecord, id), "approval", id)


async def webhook(source: Source, id: str) -> WebhookState:
    found = await _by_id(source, WebhookState, id)
    seen = found and not found.deleted and source.actor.covers((found.project_id,) if found.project_id else None)
    return _found(found if seen else None, "webhook", id)
