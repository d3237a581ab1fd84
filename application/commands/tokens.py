"""Minting and revoking tokens."""

import secrets

from ...domain.errors import Conflict, Invalid
from ...domain.instants import Instant
from ...domain.principal import PrincipalState
from ...domain.token import Token, TokenCreated, TokenState, check_grant, hash_of
from ...domain.values import Scope
from ...projections import directory, entries
from ...projections.views import MintedToken, TokenView
from .. import lookup
from ..handlers import handler
from ..messages.access import (
    CreateToken,
    RevokeToken,
)
from ..work import UnitOfWork


def mint(
    work: UnitOfWork,
    holder: PrincipalState,
    scopes: tuple[Scope, ...] = tuple(Scope),
    project_ids: tuple[str, ...] | None = None,
    expires_at: Instant | None = None,
    *,
    recovered: bool = False,
) -> tuple[TokenView, str]:
    id, secret = work.occasion.new_id("tok"), "cb_" + secrets.token_urlsafe(32)
    event = TokenCreated(id, holder.id, scopes, project_ids, expires_at, hash_of(secret), recovered)
    return directory.token_view(work.create(Token, holder.workspace_id, id, event).state, None), secret


async def check_an_admin_remains(work: UnitOfWork) -> None:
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
    check_grant(work.actor, holder, scopes, project_ids)
    if command.expires_at is not None and command.expires_at <= work.occasion.now:
        raise Invalid("`expiresAt` has passed, so the token would never work. Give a later time.", field="expiresAt")
    return MintedToken(*mint(work, holder, scopes, project_ids, command.expires_at))


@handler
async def revoke_token(command: RevokeToken, work: UnitOfWork) -> TokenView:
    token = await work.get(Token, (await lookup.token(work, command.id)).id)
    token.revoke()
    await check_an_admin_remains(work)
    last_used = await work.presence.last_used(work.batch.tx, "token_id", [token.id])
    return directory.token_view(token.state, last_used.get(token.id))
