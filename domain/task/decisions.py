"""What a human's decision on a gated move or claim does to the task."""

from ..values import ApprovalAction, BlockedReason, Status
from . import finishing, leases, moves, planning, shifts
from .aggregate import Task
from .events import RequestClosed, TaskUpdated
from .state import Request


def is_review(request: Request) -> bool:
    """A decision on a plan or on finished work is a review of it."""
    return request.action is ApprovalAction.PLAN or request.to is Status.DONE


def grant(task: Task, request: Request) -> None:
    state, asker = task.state, request.requested_by
    task.record(RequestClosed(request.approval_id))
    if request.action is ApprovalAction.CLAIM:
        task.update(TaskUpdated(assignee=asker, reserved_for=asker, cleared_for=asker))
    elif request.ending and state.lease:
        leases.end(task, state.lease, request.ending, request.message or "")
    else:
        if request.for_plan:
            planning.want_plan(task)
        if request.to is Status.IN_PROGRESS:
            finishing.check_dependencies(task, "start")
        moves.perform(task, request.to, request.message, None, asker)


def refuse(task: Task, request: Request, comment: str) -> None:
    task.record(RequestClosed(request.approval_id))
    starts = request.to is Status.IN_PROGRESS and task.state.status is Status.TODO
    if request.action is ApprovalAction.CLAIM or starts:
        shifts.shift(task, Status.BLOCKED, comment, reason=BlockedReason.MANUAL, by_human=True)
