"""The small forms. Each is one command, whose fields have the names that they have in REST."""

from typing import Any

from ....application.messages import attachments, claims, decisions, tasks
from ....application.messages.base import Command
from ....domain.errors import Invalid, NotFound, VersionMismatch
from ....domain.values import ApprovalState
from ....projections.views import CommentResult, TaskResult
from ... import parsing
from .. import reports, responses, wording
from ..browser import local
from ..responses import Reply
from ..visit import Visit, whole_number

_ACTIONS: dict[str, type[Command[Any]]] = {
    "move": tasks.TransitionTask,
    "update": tasks.UpdateTask,
    "comment": attachments.AddComment,
    "link": attachments.AddLink,
    "unlink": attachments.RemoveLink,
    "depend": attachments.AddDependency,
    "undepend": attachments.RemoveDependency,
    "reclaim": claims.ReclaimTask,
    "decompose": decisions.DecomposeTask,
    "decide": decisions.DecideApproval,
    "review": decisions.ReviewTask,
}
_NOT_THE_COMMAND = ("csrf", "version", "back")
_CATCH_UPS = 5


def done(visit: Visit, message: str) -> Reply:
    if visit.browser.by_script:
        return responses.outcome(message)
    return responses.redirect(local(visit.browser.form.get("back")))


def _waits(result: TaskResult) -> bool:
    return result.approval is not None and result.approval.state is ApprovalState.PENDING


def _outcome(kind: type[Command[Any]], result: object) -> str:
    if not isinstance(result, TaskResult):
        return ""
    key, status = result.task.key, wording.STATUSES[result.task.status]
    if _waits(result):
        return f"{key} is in “{status}”, and the move awaits approval in the inbox."
    if kind is decisions.DecomposeTask:
        return f"{key} waits for a planner."
    if isinstance(result, CommentResult):
        return ""
    return f"{key} is now in “{status}”."


async def _send(visit: Visit, kind: type[Command[Any]], data: dict[str, Any], version: int | None) -> object:
    for _ in range(_CATCH_UPS):
        try:
            return await visit.send(kind, data, version)
        except VersionMismatch as refusal:
            seen, task = version, refusal.details.get("currentTask")
            if seen is None or task is None or (version := await reports.caught_up(visit, task.id, seen)) == seen:
                raise
    return await visit.send(kind, data, version)


async def _send_all(visit: Visit, data: dict[str, Any], seen: dict[str, int]) -> list[TaskResult]:
    async def send() -> list[TaskResult]:
        selected = [{"id": id, "expectedVersion": version} for id, version in seen.items()]
        return (await visit.send(tasks.UpdateTasks, data | {"tasks": selected})).items

    for _ in range(_CATCH_UPS):
        try:
            return await send()
        except VersionMismatch:
            before = dict(seen)
            # All at once: while they were caught up one by one, the others would report again.
            for task in (await visit.send(tasks.GetTasks, {"ids": list(seen)})).items:
                if seen.get(task.id, task.version) != task.version:
                    seen[task.id] = await reports.caught_up(visit, task.id, seen[task.id])
            if seen == before:
                raise
    return await send()


async def act(visit: Visit) -> Reply:
    form, kind = visit.browser.form, _ACTIONS.get(visit.browser.scope["path_params"]["action"])
    if kind is None:
        raise NotFound("There is no such action.")
    fields = [(name, text) for name, text in form.items() if text and name not in _NOT_THE_COMMAND]
    version = whole_number("version", form["version"]) if "version" in form else None
    return done(visit, _outcome(kind, await _send(visit, kind, parsing.from_texts(kind, fields), version)))


async def bulk(visit: Visit) -> Reply:
    form, kind = visit.browser.form, tasks.UpdateTasks
    data = parsing.from_texts(
        kind, [(name, form[name]) for name in ("status", "priority", "assignee") if form.get(name)]
    )
    if form.get("unassign"):
        data["assignee"] = None
    rows = [each.partition(":") for each in visit.browser.all("task")]
    if not data or not rows:
        raise Invalid("Select some tasks, and choose a status, a priority or an assignee.")
    results = await _send_all(visit, data, {id: whole_number("version", version) for id, _, version in rows})
    gated = sum(map(_waits, results))
    message = f"Updated {len(results)} {'task' if len(results) == 1 else 'tasks'}."
    return done(visit, message + (f" Awaiting approval in the inbox: {gated}." if gated else ""))
