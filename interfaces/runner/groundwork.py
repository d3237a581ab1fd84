"""The finished tasks whose work a task builds on."""

from ...projections.views import TaskView
from ..client import Claim, Client, GetTask, ListTasks, Status, WorkKind


async def keys_under(client: Client, claim: Claim) -> list[str]:
    """Its dependencies, its ancestors' dependencies and its subtasks; and their subtasks, which did their work."""
    # A reviewer must see the work as it was handed in, which for a parent lies in its subtasks.
    waited_for = [] if claim.kind is WorkKind.REVIEW else await _dependencies(client, claim.task)
    pending = waited_for + await _subtasks(client, claim.task)
    keys: list[str] = []
    while pending:
        task = pending.pop(0)
        if task.status is Status.DONE and task.key not in keys:
            keys.append(task.key)
            pending += await _subtasks(client, task)
    return keys


async def _dependencies(client: Client, task: TaskView) -> list[TaskView]:
    own = await client.dependencies(task.id)
    if task.parent_id is None:
        return own
    return own + await _dependencies(client, await client.send(GetTask(id=task.parent_id)))


async def _subtasks(client: Client, task: TaskView) -> list[TaskView]:
    return [each async for each in client.items(ListTasks(parent_id=task.id))]
