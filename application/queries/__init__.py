"""Handlers of queries, by feature. Importing a module registers its handlers."""

from . import directory, events, orchestration, tasks

__all__ = ["directory", "events", "orchestration", "tasks"]
