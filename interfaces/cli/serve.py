"""`callboard serve`."""

import json
import sys
from typing import TYPE_CHECKING, Any

import click

from ...application.messages.access import CreatePrincipal, CreateToken, FoundWorkspace
from ...application.messages.projects import CreateProject
from ...domain.errors import Conflict, Refusal
from ...domain.values import PrincipalKind, Scope, Settings

if TYPE_CHECKING:
    from ...application.board import Board


async def _welcome(board: "Board", url: str) -> str:
    from ...application.call import Call

    try:
        founding = await board.send(FoundWorkspace(name="default", admin_name="admin", first=True), Call(None))
    except Conflict:
        return ""
    call = Call(await board.authenticate(founding.secret))
    settings = Settings(approval_required=("in_review->done",))
    await board.send(CreateProject(key="MAIN", name="Main", settings=settings), call)
    agent = await board.send(CreatePrincipal(kind=PrincipalKind.AGENT, name="agent"), call)
    scopes = [Scope.READ, Scope.WRITE, Scope.CLAIM]
    secret = (await board.send(CreateToken(principal_id=agent.id, scopes=scopes), call)).secret
    server = {"type": "http", "url": f"{url}/mcp", "headers": {"Authorization": f"Bearer {secret}"}}
    config = json.dumps({"mcpServers": {"callboard": server}}, indent=2)
    return f"\nAdmin token: {founding.secret}\nAgent token: {secret}\n\n{config}\n"


@click.command()
@click.option("--data", metavar="DIR")
@click.option("--db", metavar="URL")
@click.option("--host")
@click.option("--port", type=int)
@click.option("--log-level")
def serve(data: str | None, **flags: Any) -> None:
    """Run the board."""
    import uvloop

    from .. import server
    from ..wiring import Site

    try:
        uvloop.run(server.serve(Site(data, **flags), _welcome))
    except Refusal as refusal:
        sys.exit(f"{refusal.code}: {refusal.message}")
