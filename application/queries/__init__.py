"""Handlers of queries, by feature. Importing a module registers its handlers."""

from . import audit, boards, directory, events, export, orchestration, tasks, webhooks

__all__ = ["audit", "boards", "directory", "events", "export", "orchestration", "tasks", "webhooks"]
