"""Workspaces, principals and tokens."""

import secrets

from msgspec import UNSET

from ...domain import token as tokens
from ...domain.errors import Conflict, Forbidden, Invalid, not_found
from ...domain.instants import Instant
from ...domain.principal import Principal, PrincipalCreated, PrincipalState, PrincipalUpdated, check_profile
from ...domain.queue_item import QueueItem, QueueItemState
from ...domain.task import leases
from ...domain.task.events import TaskUpdated
from ...domain.token import Token, TokenCreated, TokenState
from ...domain.values import PrincipalKind, Role, Scope
from ...domain.workspace import FIRST_WORKSPACE, Workspace, WorkspaceCreated, WorkspaceState
from ...projections import directory, entries
from ...projections.views import Founding, MintedToken, PrincipalView, TokenView
from .. import lookup
from ..handlers import handler
from ..messages.access import (
    CreatePrincipal,
    CreateToken,
    DisablePrincipal,
    FoundWorkspace,
    RecoverToken,
    RevokeToken,
    UpdatePrincipal,
)
from ..work import UnitOfWork


def _mint(
    work: UnitOfWork,
    holder: PrincipalState,
    scopes: tuple[Scope, ...] = tuple(Scope),
    project_ids: tuple[str, ...] | None = None,
    expires_at: Instant | None = None,
    *,
    recovered: bool = False,
) -> tuple[TokenView, str]:
    id, secret = work.occasion.new_id("tok"), "cb_" + secrets.token_urlsafe(32)
    event = TokenCreated(id, holder.id, scopes, project_ids, expires_at, tokens.hash_of(secret), recovered)
    return directory.token_view(work.create(Token, holder.workspace_id, id, event).state, None), secret


@handler
async def found_workspace(command: FoundWorkspace, work: UnitOfWork) -> Founding:
    is_first = await work.peek(WorkspaceState, FIRST_WORKSPACE) is None
    if command.first and not is_first:
        raise Conflict(
            "This board is set up already. For a new admin token run `callboard token recover`; for another "
            "tenant, `callboard workspace create`."
        )
    id = FIRST_WORKSPACE if is_first else work.occasion.new_id("wsp")
    workspace = work.create(Workspace, id, id, WorkspaceCreated(command.name))
    admin_id = work.occasion.new_id("usr")
    event = PrincipalCreated(admin_id, PrincipalKind.HUMAN, command.admin_name, None, (), (), None)
    admin = work.create(Principal, id, admin_id, event).state
    return Founding(directory.workspace_view(workspace.state), directory.principal_view(admin), *_mint(work, admin))


@handler
async def recover_token(command: RecoverToken, work: UnitOfWork) -> Founding:
    workspace = await work.peek(WorkspaceState, command.workspace_id)
    if workspace is None:
        raise not_found("workspace", command.workspace_id)
    wanted = command.principal
    for human in await work.states(PrincipalState, await work.ids(entries.principals(workspace.id))):
        if not human.owner and not human.disabled and wanted in (None, human.id, human.name):
            token, secret = _mint(work, human, recovered=True)
            return Founding(directory.workspace_view(workspace), directory.principal_view(human), token, secret)
    raise not_found("enabled human", wanted or "")


async def _check_name_free(work: UnitOfWork, name: str, own_id: str | None = None) -> None:
    if any(id != own_id for id in await work.ids(entries.named(work.actor.workspace_id, name))):
        raise Conflict(f'The name "{name}" is taken in this workspace. Choose another.', field="name")


@handler
async def create_principal(command: CreatePrincipal, work: UnitOfWork) -> PrincipalView:
    check_profile(command.kind, command.owner, command.roles, command.tools, command.max_concurrency)
    is_agent = command.kind is PrincipalKind.AGENT
    owner = await lookup.human(work, command.owner or work.actor.id, "owner") if is_agent else None
    await _check_name_free(work, command.name)
    id = work.occasion.new_id("agt" if is_agent else "usr")
    roles = tuple(dict.fromkeys(command.roles or [Role.WORKER])) if is_agent else ()
    tools = tuple(dict.fromkeys(command.tools or ()))
    event = PrincipalCreated(id, command.kind, command.name, owner and owner.id, roles, tools, command.max_concurrency)
    return directory.principal_view(work.create(Principal, work.actor.workspace_id, id, event).state)


async def _managed(work: UnitOfWork, name: str) -> Principal:
    """An admin of some projects does not manage a principal that works beyond them."""
    state = await lookup.principal(work, name)
    if work.actor.project_ids is not None:
        for token in await work.states(TokenState, await work.ids(entries.tokens_of(state.id))):
            if token.works(work.occasion.now) and not work.actor.covers(token.project_ids):
                raise Forbidden(f'"{state.name}" has access beyond the projects of this token. Use a wider one.')
    return await work.get(Principal, state.id)


@handler
async def update_principal(command: UpdatePrincipal, work: UnitOfWork) -> PrincipalView:
    principal = await _managed(work, command.id)
    if command.name is not UNSET:
        await _check_name_free(work, command.name, principal.id)
    principal.update(
        PrincipalUpdated(
            principal.id,
            command.name,
            UNSET if command.owner is UNSET else (await lookup.human(work, command.owner, "owner")).id,
            UNSET if command.roles is UNSET else tuple(dict.fromkeys(command.roles)),
            UNSET if command.tools is UNSET else tuple(dict.fromkeys(command.tools)),
            command.max_concurrency,
        )
    )
    return directory.principal_view(principal.state)


@handler
async def disable_principal(command: DisablePrincipal, work: UnitOfWork) -> PrincipalView:
    principal = await _managed(work, command.id)
    principal.disable()
    await _check_an_admin_remains(work)
    held = [*await work.ids(entries.running(principal.id)), *await work.ids(entries.paused(principal.id))]
    for task in await work.tasks(held):
        leases.end_all_of(task, principal.id)
    # What is reserved for an agent has a queue item, which reaches the inbox. A human's would wait unseen.
    for task in await work.tasks(await work.ids(entries.reserved(principal.id))):
        task.update(TaskUpdated(assignee=None, assigned=None, reserved_for=None))
    for id in await work.ids(entries.offered(principal.id)):
        if (offer := await work.peek(QueueItemState, id)) and offer.demand.reserved_for != principal.id:
            item = work.unrouted[id] = await work.get(QueueItem, id)
            item.end_offer(lapsed=True)
    return directory.principal_view(principal.state)


async def _check_an_admin_remains(work: UnitOfWork) -> None:
    for token in await work.states(TokenState, await work.ids(entries.admin_tokens(work.actor.workspace_id))):
        if token.works(work.occasion.now) and not (await work.state(PrincipalState, token.principal_id)).disabled:
            return
    raise Conflict("That would end the workspace's last working tokens:admin token. Create another first.")


@handler
async def create_token(command: CreateToken, work: UnitOfWork) -> MintedToken:
    holder = await lookup.principal(work, command.principal_id)
    project_ids = None
    if command.project_ids is not None:
        project_ids = tuple(dict.fromkeys([(await lookup.project(work, name)).id for name in command.project_ids]))
    scopes = tuple(dict.fromkeys(command.scopes))
    tokens.check_grant(work.actor, holder, scopes, project_ids)
    if command.expires_at is not None and command.expires_at <= work.occasion.now:
        raise Invalid("`expiresAt` has passed, so the token would never work. Give a later time.", field="expiresAt")
    return MintedToken(*_mint(work, holder, scopes, project_ids, command.expires_at))


@handler
async def revoke_token(command: RevokeToken, work: UnitOfWork) -> TokenView:
    token = await work.get(Token, (await lookup.token(work, command.id)).id)
    token.revoke()
    await _check_an_admin_remains(work)
    last_used = await work.presence.last_used(work.batch.tx, "token_id", [token.id])
    return directory.token_view(token.state, last_used.get(token.id))
