"""A tenant."""

from .aggregate import Aggregate, Creation, Event, State
from .instants import Instant

FIRST_WORKSPACE = "default"


class WorkspaceState(State, kw_only=True):
    name: str
    created_at: Instant


class WorkspaceCreated(Creation, frozen=True):
    TOPIC = "workspace_created"
    name: str

    def initial(self, workspace_id: str) -> WorkspaceState:
        return WorkspaceState(id=workspace_id, workspace_id=workspace_id, name=self.name, created_at=self.at)


class LogRestored(Event, frozen=True):
    """The store was restored from a backup. No position between `last_seq` and this event exists."""

    TOPIC = "log_restored"
    last_seq: int


class Workspace(Aggregate[WorkspaceState]):
    TOPIC = "workspace"
