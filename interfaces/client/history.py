"""What has become of a lease, read from its task's events."""

from dataclasses import dataclass

import msgspec

from ...application.messages.events import ListEvents
from ...domain.values import Attempt, Outcome, Status
from ...projections.views import EventView

_MOVED, _ASKED = "task_transitioned", "move_requested"
_CLAIMS = ["task_claimed", "review_claimed"]
_ENDS = ["lease_ended", "lease_expired", "lease_released", "lease_reclaimed", "review_ended"]


class _Lease(msgspec.Struct):
    holder: str
    token: str
    ttl: int | None
    attempt: int


class _Change(msgspec.Struct):
    """The fields that matter here, of all those types of event."""

    lease: _Lease | None = None
    ended: Attempt | None = None
    to: Status | None = None


@dataclass
class Standing:
    ttl: float | None = None
    """In seconds; None is for ever."""
    outcome: Outcome | None = None
    """None while the lease lives."""
    ended_by_holder: bool = False
    moved: bool = False
    """The holder has moved the task out of `in_progress`, or has asked to."""
    lapsed: bool = False
    """The lease expired, and nobody has claimed or moved the task since."""


class History:
    """Takes the same events from a stream and from pages, in any mix."""

    def __init__(self, task_id: str) -> None:
        self._task_id, self._position = task_id, 0
        self._changes: list[tuple[str, str | None, _Change]] = []

    def rest(self) -> ListEvents:
        return ListEvents(task=self._task_id, type=[_MOVED, _ASKED, *_CLAIMS, *_ENDS], after=self._position)

    def add(self, event: EventView) -> None:
        if event.seq > self._position:
            self._position = event.seq
            self._changes.append((event.type, event.actor, msgspec.json.decode(event.data, type=_Change)))

    def standing(self, token: str) -> Standing:
        standing, lease = Standing(), None
        for kind, actor, change in self._changes:
            if lease is None:
                if change.lease and change.lease.token == token:
                    lease, standing.ttl = change.lease, change.lease.ttl and change.lease.ttl / 1000
            elif standing.outcome:
                # An expiry is followed by the board's own move, which has no actor.
                standing.lapsed &= actor is None and change.to in (None, Status.TODO)
            elif change.ended and change.ended.number == lease.attempt:
                standing.outcome, standing.ended_by_holder = change.ended.outcome, actor == lease.holder
                standing.lapsed = standing.outcome is Outcome.EXPIRED
            elif kind in (_MOVED, _ASKED) and actor == lease.holder:
                standing.moved = change.to is not Status.IN_PROGRESS
        return standing
