"""Throughput, cycle time and rework, summed by project, day and principal as events arrive."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from ..domain import instants
from ..domain.aggregate import Event, State
from ..domain.task import events
from ..domain.task.state import TaskState
from ..domain.values import FINAL, Outcome, Status, Verdict
from .tables import Reader, Table, Writes

STATS = Table(
    "daily_stats",
    {"project_id": str, "day": str, "principal_id": str, "measure": str, "amount": int},
    key=("project_id", "day", "principal_id", "measure"),
)

_FAILED_ATTEMPTS = (Outcome.EXPIRED, Outcome.RETRY)


def project(event: Event, task: State, writes: Writes) -> None:
    if not isinstance(task, TaskState):
        return

    def add(principal_id: str | None, measure: str, amount: int = 1, at: str = event.at) -> None:
        writes.add(STATS, (task.project_id, at[:10], principal_id or "", measure), amount)

    match event:
        case events.TaskCreated():
            add(None, "created", at=event.created_at)
        # A task that closes at version 1 was imported closed, which is no work of that day.
        case events.TaskTransitioned() if event.to in FINAL and event.version > 1:
            add(event.assignee, event.to.value)
            if event.to is Status.DONE and event.started_at:
                add(event.assignee, "cycles")
                add(event.assignee, "cycle_ms", instants.to_millis(event.at) - instants.to_millis(event.started_at))
        case events.ReviewAdded(action=Verdict.REJECT):
            add(event.worker, "rejections")
        case events.LeaseEnded() if event.ended.outcome in _FAILED_ATTEMPTS:
            add(event.ended.holder, "failed_attempts")
        case _:
            pass


async def sums(db: Reader, project_id: str, since_day: str, by: str) -> dict[str, Counter[str]]:
    """Each measure's sum for each value of the column `by`."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    sql = (
        f"SELECT {by}, measure, CAST(sum(amount) AS BIGINT) FROM daily_stats WHERE project_id = $1 AND day >= $2 "
        "GROUP BY 1, 2"
    )
    for key, measure, amount in await db.fetch(sql, project_id, since_day):
        found[key][measure] = amount
    return found


def figures(measures: Mapping[str, int]) -> dict[str, Any]:
    found: dict[str, Any] = {
        name: measures.get(name, 0) for name in ("done", "failed", "canceled", "rejections", "failed_attempts")
    }
    cycles = measures.get("cycles")
    return found | {"cycle_time": measures.get("cycle_ms", 0) // cycles if cycles else None}
