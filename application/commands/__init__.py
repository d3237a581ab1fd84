"""Handlers of commands, by feature. Importing a module registers its handlers."""

from . import access, attachments, claims, creation, decisions, plans, projects, tasks

__all__ = ["access", "attachments", "claims", "creation", "decisions", "plans", "projects", "tasks"]
