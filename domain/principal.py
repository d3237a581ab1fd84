"""A human or an agent."""

from msgspec import UNSET, UnsetType

from .aggregate import Aggregate, Creation, Event, State
from .errors import Invalid
from .instants import Instant
from .values import PrincipalKind, Role


class PrincipalState(State, kw_only=True):
    kind: PrincipalKind
    name: str
    owner: str | None
    roles: tuple[Role, ...]
    tools: tuple[str, ...]
    max_concurrency: int | None
    created_at: Instant
    disabled: bool = False


class PrincipalCreated(Creation, frozen=True):
    TOPIC = "principal_created"
    id: str
    kind: PrincipalKind
    name: str
    owner: str | None
    roles: tuple[Role, ...]
    tools: tuple[str, ...]
    max_concurrency: int | None

    def initial(self, workspace_id: str) -> PrincipalState:
        return PrincipalState(workspace_id=workspace_id, created_at=self.at, **self.fields())


class PrincipalUpdated(Event, frozen=True):
    TOPIC = "principal_updated"
    id: str
    name: str | UnsetType = UNSET
    owner: str | UnsetType = UNSET
    roles: tuple[Role, ...] | UnsetType = UNSET
    tools: tuple[str, ...] | UnsetType = UNSET
    max_concurrency: int | UnsetType | None = UNSET

    def apply(self, aggregate: "Principal") -> None:
        self.assign_to(aggregate.state)


class PrincipalDisabled(Event, frozen=True):
    TOPIC = "principal_disabled"
    id: str

    def apply(self, aggregate: "Principal") -> None:
        aggregate.state.disabled = True


def check_profile(kind: PrincipalKind, *profile: object) -> None:
    if kind is PrincipalKind.HUMAN and any(profile):
        raise Invalid("Only an agent has `owner`, `roles`, `tools` or `maxConcurrency`. Leave them out.")


class Principal(Aggregate[PrincipalState]):
    TOPIC = "principal"

    def update(self, change: PrincipalUpdated) -> None:
        check_profile(self.state.kind, change.owner, change.roles, change.tools, change.max_concurrency)
        self.record(change)

    def disable(self) -> None:
        if not self.state.disabled:
            self.record(PrincipalDisabled(self.id))
