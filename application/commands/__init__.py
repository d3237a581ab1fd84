"""Handlers of commands, by feature. Importing a module registers its handlers."""

from ..handlers import HANDLERS
from . import access, attachments, claims, creation, decisions, importing, plans, projects, tasks, webhooks

__all__ = [
    "HANDLERS",
    "access",
    "attachments",
    "claims",
    "creation",
    "decisions",
    "importing",
    "plans",
    "projects",
    "tasks",
    "webhooks",
]
