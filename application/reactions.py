"""What a change to one task does to others, in the same transaction.

It works in rounds from a list of changed tasks, so that a deep tree or a long chain needs no recursion.
"""

from ..domain.approval import Approval, ApprovalRequested
from ..domain.task import fence, readiness, relations
from ..domain.task.aggregate import Task
from ..domain.task.state import TaskState
from ..projections import entries
from . import dispatch
from .work import UnitOfWork

_Recounts = dict[str, list[tuple[TaskState | None, TaskState | None]]]


async def react(work: UnitOfWork) -> None:
    moved: dict[str, tuple[Task, TaskState | None]] = {}
    informed: dict[str, Task] = {}
    while True:
        changed = [each for each in work.occasion.changed.values() if isinstance(each, Task)]
        work.occasion.changed.clear()
        if changed:
            for task in changed:
                informed[task.id] = task
                moved.setdefault(task.id, (task, work.reacted.get(task.id)))
            await _spread(work, changed)
        elif informed:
            # A task moves by itself only once all news of its dependencies and subtasks has reached it.
            for task in informed.values():
                relations.follow(task)
            informed.clear()
        elif moved:
            # The queue follows only where the tasks have come to rest, and not each step on the way.
            await dispatch.follow_tasks(work, list(moved.values()))
            moved.clear()
        elif work.unrouted:
            await dispatch.route(work)
        else:
            return


async def _spread(work: UnitOfWork, tasks: list[Task]) -> None:
    """Tell each task's dependents, parent, subtasks and approvals what has changed."""
    recounts: _Recounts = {}
    if len(tasks) > 1:
        await work.load_listings([entries.dependents(task.id) for task in tasks if task.state.closed_as])
    for task in tasks:
        old, state = work.reacted.get(task.id), task.state
        fence.renew_if_owed(task)
        old_parent = old.parent_id if old else None
        if state.parent_id != old_parent:
            parent = await work.state(TaskState, state.parent_id) if state.parent_id else None
            relations.note_lineage(task, parent and readiness.lineage_below(parent))
        work.occasion.changed.pop(task.id, None)
        new = work.reacted[task.id] = state.copy()
        if new.closed_as is not (old.closed_as if old else None):
            for dependent in await work.tasks(await work.ids(entries.dependents(task.id))):
                relations.note_dependency(dependent, new)
        if old_parent or new.parent_id:
            _recount(recounts, old, new)
        if (new.subtasks.total or task.id in recounts) and old:
            await _hand_down(work, old, new)
        if new.requests or (old and old.requests):
            await _follow_requests(work, old, new)
    for parent in await work.tasks(list(recounts)) if recounts else ():
        relations.note_subtasks(parent, recounts[parent.id])


def _recount(recounts: _Recounts, old: TaskState | None, new: TaskState) -> None:
    if old and old.parent_id == new.parent_id:
        more_workers = (old.workers, old.subtask_workers) != (new.workers, new.subtask_workers)
        if new.parent_id and (old.closed_as is not new.closed_as or more_workers):
            recounts.setdefault(new.parent_id, []).append((old, new))
        return
    if old and old.parent_id:
        recounts.setdefault(old.parent_id, []).append((old, None))
    if new.parent_id:
        recounts.setdefault(new.parent_id, []).append((None, new))


async def _hand_down(work: UnitOfWork, old: TaskState, new: TaskState) -> None:
    lineage = readiness.lineage_below(new)
    if lineage != readiness.lineage_below(old):
        for subtask in await work.tasks(await work.ids(entries.subtasks(new.id))):
            relations.note_lineage(subtask, lineage)


async def _follow_requests(work: UnitOfWork, old: TaskState | None, new: TaskState) -> None:
    """Each request on a task has its approval, for as long as the request stands."""
    earlier = old.requests if old else ()
    for request in earlier:
        if request not in new.requests:
            (await work.get(Approval, request.approval_id)).withdraw()
    for request in new.requests:
        if request not in earlier:
            event = ApprovalRequested(
                request.approval_id,
                new.project_id,
                new.id,
                request.action,
                new.status,
                request.to,
                request.message or "",
                new.version,
                request.requested_by,
            )
            work.create(Approval, new.workspace_id, request.approval_id, event)
