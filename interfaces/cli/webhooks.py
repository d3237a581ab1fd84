"""`callboard webhook`."""

from typing import Any

import click

from ...application.messages.webhooks import CreateWebhook, DeleteWebhook, ListWebhooks
from . import options
from .connection import connection_options
from .options import message
from .output import say
from .session import Session, in_session


@click.group()
@connection_options
def webhook() -> None:
    """Add, list and delete webhooks."""


@webhook.command()
@click.argument("target", metavar="URL")
@options.in_project
@options.listed("--type", "types", metavar="TYPE", help="Only events of these types.")
@options.writes
@in_session
async def add(session: Session, target: str, project: str | None, types: tuple[str, ...]) -> None:
    """Post each later event to a URL, signed.

    \b
    Example:
      callboard webhook add https://example.com/hook --type approval_requested
    """
    if made := await session.ask(message(CreateWebhook, url=target, project_id=project, types=types)):
        say(f"Added {made.webhook.id}. Its signing secret, shown only once: {made.secret or '(shown before)'}")


@webhook.command("list")
@options.paged
@in_session
async def list_webhooks(session: Session, **paging: Any) -> None:
    """List webhooks, with how far behind each is."""
    await session.page(
        message(ListWebhooks, **paging),
        ("ID", "URL", "STATE", "LAG", "LAST ERROR"),
        lambda each: (each.id, each.url, each.state, each.lag, each.last_error),
        "No webhooks.",
    )


@webhook.command()
@click.argument("id")
@options.writes
@in_session
async def delete(session: Session, id: str) -> None:
    """Stop a webhook, and forget its secret."""
    if await session.ask(message(DeleteWebhook, id=id)):
        say(f"Deleted {id}.")
