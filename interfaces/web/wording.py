"""The board's values as a person reads them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from ...domain import instants
from ...domain.instants import Instant
from ...domain.values import BlockedReason, Status, Wait
from ...projections.views import Named, TaskView

STATUSES = {
    Status.TODO: "To do",
    Status.IN_PROGRESS: "In progress",
    Status.INPUT_REQUIRED: "Input required",
    Status.BLOCKED: "Blocked",
    Status.IN_REVIEW: "In review",
    Status.DONE: "Done",
    Status.FAILED: "Failed",
    Status.CANCELED: "Canceled",
}
PRIORITIES = {2: "Urgent", 1: "High", 0: "Medium", -1: "Low"}
BLOCKS = {
    BlockedReason.MANUAL: "Put on hold",
    BlockedReason.DEPENDENCIES: "Waits for its dependencies",
    BlockedReason.SUBTASKS: "Waits for its subtasks",
    BlockedReason.PLAN: "Its plan awaits a decision",
    BlockedReason.SUBTASK_FAILED: "A subtask failed",
    BlockedReason.NO_AGENT: "No agent took it",
    BlockedReason.ESCALATED: "Escalated to a human",
}
CONCERNS = {
    "approval": "Approval",
    "plan": "Plan",
    "review": "Review",
    "question": "Question",
    "blocked": "Blocked",
    "failed": "Failed",
    "dependency": "Lost dependency",
    "queue": "Untaken work",
}
_WAITS = {
    Wait.APPROVAL: "Awaits approval",
    Wait.PLAN: "Waits for a planner",
    Wait.DEPENDENCY: "Waits for {}",
    Wait.ANCESTOR_DEPENDENCY: "Waits for the dependencies of {}",
    Wait.ANCESTOR_BLOCKED: "On hold with {}",
    Wait.SUBTASK: "Waits for its subtasks",
    Wait.NOT_BEFORE: "Not before {}",
}
_UNITS = (("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1_000))
_MINUTE, _MONTH = 60_000, 30 * 86_400_000
_NAMED_WAITS = 2


class Names:
    """Principals' names by id. It notes those that it lacks."""

    def __init__(self, first: Sequence[Named]) -> None:
        self._names = {each.id: each.name for each in first}
        self._places = {each.id: place for place, each in enumerate(first)}
        self.unknown: set[str] = set()

    def learn(self, more: Iterable[Named]) -> None:
        self._names |= {each.id: each.name for each in more}

    def place(self, id: str) -> int:
        """Neighbours in this order get different colours. Beyond the first, the id decides, so all pages agree."""
        return self._places[id] if id in self._places else sum(id.encode())

    def __call__(self, id: str | None) -> str:
        if id and id not in self._names:
            self.unknown.add(id)
        return self._names.get(id, id) if id else "The board"


def priority(number: int) -> str:
    return PRIORITIES.get(number, f"Priority {number}")


def unit_of(millis: float) -> tuple[str, int]:
    return next(((unit, size) for unit, size in _UNITS if millis >= size), _UNITS[-1])


def duration(millis: float, *, exact: bool = False) -> str:
    """`exact` keeps a tenth of the unit."""
    unit, size = unit_of(millis)
    return f"{round(millis / size, 1):g} {unit}" if exact else f"{int(millis // size)} {unit}"


def day(at: str, now: Instant) -> str:
    when = date.fromisoformat(at[:10])
    return f"{when:%b} {when.day}" + (f", {when.year}" if at[:4] != now[:4] else "")


def moment(at: Instant) -> str:
    return f"{at[:10]} {at[11:19]} UTC"


def between(start: Instant, end: Instant) -> int:
    return max(instants.to_millis(end) - instants.to_millis(start), 0)


def ago(at: Instant, now: Instant) -> str:
    age = between(at, now)
    return "just now" if age < _MINUTE else f"{duration(age)} ago" if age < _MONTH else day(at, now)


def waits(task: TaskView, others: Mapping[str, TaskView], now: Instant) -> list[str]:
    """Why a task waits, beyond what its status says."""
    keys: dict[Wait, list[str]] = {}
    for wait in task.waiting_on or ():
        if wait.reason in _WAITS:
            other = others.get(wait.task_id or "")
            keys.setdefault(wait.reason, []).append(other.key if other else "another task")
    if Wait.NOT_BEFORE in keys and task.not_before:
        keys[Wait.NOT_BEFORE] = [f"{day(task.not_before, now)}, {task.not_before[11:16]} UTC"]
    if task.blocked_reason is BlockedReason.PLAN:
        keys.pop(Wait.APPROVAL, None)
    found = [_WAITS[reason].format(_some(named)) for reason, named in keys.items()]
    if task.blocked_reason and not (task.blocked_reason is BlockedReason.DEPENDENCIES and found):
        found.insert(0, BLOCKS[task.blocked_reason])
    return list(dict.fromkeys(found))


def _some(keys: list[str]) -> str:
    more = len(keys) - _NAMED_WAITS
    return ", ".join(keys[:_NAMED_WAITS]) + (f" and {more} more" if more > 0 else "")
