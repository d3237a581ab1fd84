"""Whether a task is ready, and what it could be claimed for. The only code that decides either."""

from ..demand import Demand, Opening
from ..ids import is_agent, is_human
from ..values import BlockedReason, Status, Wait, WaitingOn, WorkKind
from .state import Lineage, TaskState


def waiting_on(task: TaskState) -> list[WaitingOn]:
    """Why the task is not ready; empty if it is."""
    waits: list[WaitingOn] = []
    if task.status is not Status.TODO:
        waits.append(WaitingOn(Wait.STATUS))
    if task.lease:
        waits.append(WaitingOn(Wait.LEASE))
    if task.requests:
        waits.append(WaitingOn(Wait.APPROVAL))
    if task.plan_wanted:
        waits.append(WaitingOn(Wait.PLAN))
    if task.dependencies:
        waits += [WaitingOn(Wait.DEPENDENCY, edge.depends_on_id) for edge in task.unfinished()]
    if task.lineage and task.lineage.hold:
        waits.append(task.lineage.hold)
    if task.subtasks.open:
        waits.append(WaitingOn(Wait.SUBTASK))
    if task.deferred:
        waits.append(WaitingOn(Wait.NOT_BEFORE))
    return waits


def is_ready(task: TaskState) -> bool:
    return task.status is Status.TODO and not waiting_on(task)


def is_blocked_by_a_human(task: TaskState) -> bool:
    return task.blocked_reason is BlockedReason.MANUAL and task.stopped


def lineage_below(parent: TaskState) -> Lineage:
    """What a parent hands down: its place in the tree, and the nearest hold at or above it."""
    if is_blocked_by_a_human(parent):
        hold = WaitingOn(Wait.ANCESTOR_BLOCKED, parent.id)
    elif parent.unfinished():
        hold = WaitingOn(Wait.ANCESTOR_DEPENDENCY, parent.id)
    else:
        hold = parent.lineage.hold if parent.lineage else None
    return Lineage(parent.root_id, parent.depth + 1, hold)


def wanted(task: TaskState) -> WorkKind | None:
    """The kind of work that the task needs someone to take up now."""
    work = WorkKind.REWORK if task.rework else WorkKind.WORK
    if task.status is Status.TODO:
        waits = waiting_on(task)
        if task.plan_wanted:
            return WorkKind.PLAN if all(w.reason in (Wait.PLAN, Wait.SUBTASK) for w in waits) else None
        return None if waits else work
    if task.deferred:
        return None
    if task.status is Status.IN_PROGRESS:
        if task.lineage and task.lineage.hold:
            return None
        # Without a lease, a human has started the task for the agent that it is reserved for.
        return work if (task.rework if task.lease else is_agent(task.reserved_for)) else None
    if (task.status is Status.IN_REVIEW and not task.reviewed) or task.blocked_reason is BlockedReason.PLAN:
        return None if task.review_lease else WorkKind.REVIEW
    return None


def demand_for(task: TaskState, kind: WorkKind) -> Demand:
    if kind is WorkKind.PLAN:
        return Demand(kind, task.priority, (), task.labels, None, ())
    if kind is WorkKind.REVIEW:
        # The work of a parent is also that of its subtasks.
        below = task.subtask_workers if task.status is Status.IN_REVIEW else ()
        return Demand(kind, task.priority, (), task.labels, None, tuple(dict.fromkeys(task.workers + below)))
    # A claim that a human has approved passes, also that of a fallback agent without the tools.
    cleared = task.cleared_for is not None and task.cleared_for == task.reserved_for
    return Demand(kind, task.priority, () if cleared else task.required_tools, task.labels, task.reserved_for, ())


def is_routed(task: TaskState, kind: WorkKind) -> bool:
    """Whether this work goes through a queue item. Otherwise the task is claimed as it is."""
    if kind in (WorkKind.PLAN, WorkKind.REVIEW) or task.lease:
        return True
    if is_human(task.reserved_for):
        return False
    return kind is WorkKind.REWORK or task.auto_assign or task.reserved_for is not None


def routed_demand(task: TaskState) -> Demand | None:
    kind = wanted(task)
    return demand_for(task, kind) if kind and is_routed(task, kind) else None


def plain_opening(task: TaskState) -> Opening | None:
    kind = wanted(task)
    if kind is None or is_routed(task, kind):
        return None
    demand = demand_for(task, kind)
    return Opening(task.id, task.workspace_id, task.project_id, task.id, demand, task.reserved_for)
