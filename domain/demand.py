"""What a piece of work asks of an agent, and whether an agent or one of its calls meets it."""

from msgspec import Struct

from .actor import Actor
from .values import ROLE_FOR, Value, WorkKind


class Demand(Value, frozen=True):
    kind: WorkKind
    priority: int
    tools: tuple[str, ...]
    labels: tuple[str, ...]
    reserved_for: str | None
    excluded: tuple[str, ...]

    def shortfall(self, actor: Actor) -> str | None:
        """Why this actor does not qualify, reservations aside."""
        if ROLE_FOR[self.kind] not in actor.roles:
            return f"it needs the role {ROLE_FOR[self.kind]}"
        if not actor.tools.issuperset(self.tools):
            return f"it needs the tools {', '.join(sorted(set(self.tools) - actor.tools))}"
        if actor.id in self.excluded:
            return "nobody reviews their own work"
        return None


class Opening(Struct, frozen=True):
    """Work that could be claimed now: a plain task, or a task's queue item."""

    id: str
    workspace_id: str
    project_id: str
    task_id: str
    demand: Demand
    only_for: str | None
    waived: bool = False
    """The fallback agent takes the work whatever its role and tools, and so does a holder its own rework."""

    def shortfall(self, actor: Actor) -> str | None:
        return None if self.waived else self.demand.shortfall(actor)


def shortfall_by_name(actor: Actor, work: Demand | Opening) -> str | None:
    """For a claim of one named task. A human has no profile, and may take any work that it names."""
    kind = (work if isinstance(work, Demand) else work.demand).kind
    return work.shortfall(actor) if actor.is_agent or kind not in (WorkKind.WORK, WorkKind.REWORK) else None


class Wish(Struct, frozen=True):
    """The filters of one claim-next."""

    project_id: str | None
    labels: frozenset[str]
    kinds: frozenset[WorkKind]

    def admits(self, project_id: str, demand: Demand) -> bool:
        return (
            demand.kind in self.kinds and self.project_id in (None, project_id) and self.labels.issubset(demand.labels)
        )

    def takes(self, actor: Actor, opening: Opening) -> bool:
        return (
            opening.only_for in (None, actor.id)
            and actor.sees(opening.workspace_id, opening.project_id)
            and self.admits(opening.project_id, opening.demand)
            and opening.shortfall(actor) is None
        )
