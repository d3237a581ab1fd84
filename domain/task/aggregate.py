"""The task aggregate. The modules beside this one hold its commands, by family of rules."""

from typing import TYPE_CHECKING

from msgspec.structs import force_setattr

from ..aggregate import Aggregate, Event
from ..policy import Policy
from ..values import Outcome
from .events import TaskEvent, TaskUpdated
from .state import Lease, TaskState


class Task(Aggregate[TaskState]):
    """One task for the length of one command."""

    TOPIC = "task"

    if TYPE_CHECKING:
        policy: Policy
        held: Lease | None
        last_outcome: Outcome | None

    held = None
    """The lease whose token came with this command."""
    renewal_owed = False
    """The holder has written, and no event carries the renewal yet."""
    versioned = False
    """This command has raised the version already; it rises once for a command."""
    last_outcome = None

    def record(self, event: Event) -> None:
        assert isinstance(event, TaskEvent)
        rises = event.VISIBLE and not self.versioned
        self.versioned |= rises
        force_setattr(event, "version", self.state.version + rises)
        if self.renewal_owed:
            self.renewal_owed = False
            lease = self.state.running_lease
            if lease and self.held and lease.token == self.held.token and not event.times_lease():
                force_setattr(event, "lease_expires_at", self.occasion.after(lease.ttl))
        super().record(event)

    def update(self, change: TaskUpdated) -> None:
        """Record the fields that differ, if any do."""
        if edits := {k: v for k, v in change.edits().items() if getattr(self.state, k) != v or k == "metadata"}:
            self.record(TaskUpdated(**edits))
