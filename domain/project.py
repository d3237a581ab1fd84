"""A project, and the labels that its tasks use."""

from msgspec import UNSET, UnsetType

from .aggregate import Aggregate, Creation, Event, State
from .ids import digest
from .instants import Instant
from .values import Settings


class ProjectState(State, kw_only=True):
    key: str
    name: str
    settings: Settings
    created_at: Instant

    def place(self) -> tuple[str, None]:
        return self.id, None


class ProjectCreated(Creation, frozen=True):
    TOPIC = "project_created"
    key: str
    name: str
    settings: Settings

    def initial(self, workspace_id: str) -> ProjectState:
        return ProjectState(id=self.originator_id, workspace_id=workspace_id, created_at=self.at, **self.fields())


class ProjectUpdated(Event, frozen=True):
    TOPIC = "project_updated"
    name: str | UnsetType = UNSET
    settings: Settings | UnsetType = UNSET

    def apply(self, aggregate: "Project") -> None:
        self.assign_to(aggregate.state)


class Project(Aggregate[ProjectState]):
    TOPIC = "project"


class LabelState(State, kw_only=True):
    project_id: str
    name: str

    def place(self) -> tuple[str, None]:
        return self.project_id, None


class LabelCreated(Creation, frozen=True):
    TOPIC = "label_created"
    project_id: str
    name: str

    def initial(self, workspace_id: str) -> LabelState:
        return LabelState(id=self.originator_id, workspace_id=workspace_id, **self.fields())


class Label(Aggregate[LabelState]):
    TOPIC = "label"

    @staticmethod
    def id_for(project_id: str, name: str) -> str:
        return f"lbl_{digest(project_id + name)}"
