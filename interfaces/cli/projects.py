"""`callboard project`."""

from typing import Any

import click
import msgspec

from ...application.messages.projects import CreateProject, GetProject, ListProjects, UpdateProject
from ...projections.views import ProjectView
from . import options
from .connection import connection_options
from .options import message
from .output import say
from .session import Session, in_session


def _settings_of(project: ProjectView) -> str:
    return msgspec.json.format(msgspec.json.encode(project.settings), indent=0).decode()


@click.group()
@connection_options
def project() -> None:
    """Create and list projects, and change their settings."""


@project.command()
@click.option("--key", required=True, help="Starts the keys of its tasks, as API does API-12.")
@click.option("--name", required=True)
@click.option("--settings", type=options.json_object, metavar="JSON", help="Gates, lease time and the like.")
@options.writes
@in_session
async def create(session: Session, **fields: Any) -> None:
    """Add a project.

    \b
    Example:
      callboard project create --key API --name "Public API" \\
        --settings '{"approvalRequired": ["in_review->done"]}'
    """
    if made := await session.ask(message(CreateProject, **fields)):
        say(f"Added the project {made.key}.")


@project.command("list")
@options.paged
@in_session
async def list_projects(session: Session, **paging: Any) -> None:
    """List the projects that you see."""
    await session.page(
        message(ListProjects, **paging),
        ("KEY", "NAME", "SETTINGS"),
        lambda each: (each.key, each.name, _settings_of(each)),
        "No projects. Make one with `callboard project create`.",
    )


@project.command("settings")
@click.argument("id", metavar="PROJECT")
@click.option("--settings", type=options.json_object, metavar="JSON", help="All of them: what is left out is unset.")
@click.option("--name", help="Rename the project.")
@options.writes
@in_session
async def change_settings(session: Session, id: str, **changes: Any) -> None:
    """Show a project's settings, or replace them whole.

    \b
    Example:
      callboard project settings API --settings '{"leaseTtl": 600000}'
    """
    changed = any(value is not None for value in changes.values())
    if found := await session.ask(message(UpdateProject, id=id, **changes) if changed else message(GetProject, id=id)):
        await session.fields({"Key": found.key, "Name": found.name, "Settings": _settings_of(found)})
