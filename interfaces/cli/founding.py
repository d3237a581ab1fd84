"""The commands that make an admin token with no token: `init`, `workspace create` and `token recover`."""

import sys

import click

from ...application.call import Call
from ...application.messages.access import FoundWorkspace, RecoverToken
from ...domain.errors import Forbidden
from .connection import Connection, connected, connection_options
from .options import message
from .output import print_fields, print_json, say


async def _run(connection: Connection, command: FoundWorkspace | RecoverToken, *, create: bool = False) -> None:
    async with connection.site().board(create=create) as board:
        made = await board.send(command, Call(None))
    if connection.json:
        return print_json(made)
    print_fields({"Workspace": made.workspace.id, "Admin": made.principal.name, "Token": made.secret})
    return say("\nKeep the token now: it is not shown again.")


@click.command()
@click.option("--name", required=True, help="The first admin's name.")
@connected
async def init(connection: Connection, name: str) -> None:
    """Set up an empty board with its first admin, and nothing else.

    `callboard serve` does this by itself, and adds a project and an agent.

    \b
    Example:
      callboard init --data ./board --name ada
    """
    await _run(connection, message(FoundWorkspace, name="default", admin_name=name, first=True), create=True)


@click.group()
@connection_options
def workspace() -> None:
    """Add a tenant to the board."""


@workspace.command("create")
@click.option("--name", required=True, help="The workspace's name.")
@click.option("--admin", default="admin", show_default=True, metavar="NAME", help="Its first admin's name.")
@connected
async def create_workspace(connection: Connection, name: str, admin: str) -> None:
    """Add a workspace and its first admin. Needs direct access to the store.

    \b
    Example:
      callboard workspace create --data ./board --name research
    """
    await _run(connection, message(FoundWorkspace, name=name, admin_name=admin))


@click.command()
@click.option("--workspace", "workspace_id", default="default", show_default=True, metavar="ID")
@click.option("--principal", metavar="NAME", help="The human to give it to; by default the oldest.")
@connected
async def recover(connection: Connection, **fields: str | None) -> None:
    """Mint a new admin token when all are lost. Needs direct access to the store, and a terminal.

    \b
    Example:
      callboard token recover --data ./board
    """
    command = message(RecoverToken, **fields)
    connection.site()
    # An agent with a shell should not get past every gate by trying what an error message suggests.
    if not sys.stdin.isatty():
        raise Forbidden("A person must confirm this on a terminal. Run it in one.")
    if not click.confirm("Mint a token with every scope, and record that in the log?", err=True):
        raise Forbidden("That was not confirmed, so no token was made.")
    await _run(connection, command)
