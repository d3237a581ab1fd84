"""Handlers of commands, by feature. Importing a module registers its handlers."""

from . import access, attachments, claims, creation, decisions, importing, plans, projects, tasks, webhooks

__all__ = [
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
