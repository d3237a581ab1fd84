"""Handlers of commands, by feature. Importing a module registers its handlers."""

from ..handlers import HANDLERS
from . import (
    attachments,
    claims,
    creation,
    decisions,
    importing,
    plans,
    principals,
    projects,
    tasks,
    tokens,
    webhooks,
    workspaces,
)

__all__ = [
    "HANDLERS",
    "attachments",
    "claims",
    "creation",
    "decisions",
    "importing",
    "plans",
    "principals",
    "projects",
    "tasks",
    "tokens",
    "webhooks",
    "workspaces",
]
