"""One task, with all that has gathered on it."""

from dataclasses import dataclass
from typing import Any

from ....application.messages.attachments import GetArtifact, ListArtifacts, ListComments, ListDependencies, ListLinks
from ....application.messages.base import Paged
from ....application.messages.claims import ListAttempts
from ....application.messages.decisions import ListReviews, ListTaskApprovals
from ....application.messages.events import GetHistory
from ....application.messages.tasks import GetTask, ListDependents, ListTasks
from ....projections.views import Page, TaskView
from .. import graph, rendering, reports, story
from ..responses import Reply
from ..visit import Visit
from . import decisions

_PAGE = 20
_NEWEST_FIRST: dict[str, type[Paged[Any]]] = {
    "comments": ListComments,
    "artifacts": ListArtifacts,
    "attempts": ListAttempts,
    "reviews": ListReviews,
    "history": GetHistory,
}
_OLDEST_FIRST: dict[str, type[Paged[Any]]] = {
    "links": ListLinks,
    "approvals": ListTaskApprovals,
    "dependencies": ListDependencies,
    "dependents": ListDependents,
}
_OPENED_BRANCHES = 40
_FURTHER_EDGES = 5


@dataclass
class Branch:
    task: TaskView
    below: list["Branch"]
    cut: bool = False
    """Whether the task has subtasks that are not in `below`."""


async def _tree(visit: Visit, subtasks: list[TaskView]) -> list[Branch]:
    """Level by level, for as many branches as a page can afford. Each task's own page goes on from there."""
    top = [Branch(task, []) for task in subtasks]
    branches = list(top)
    for at, branch in enumerate(branches):
        if at == _OPENED_BRANCHES:
            break
        page = await visit.ask(ListTasks, parentId=branch.task.id, limit=_PAGE)
        branch.below.extend(Branch(task, []) for task in page.items)
        branch.cut = page.next_cursor is not None
        branches += branch.below
    return top


async def _neighbourhood(visit: Visit, task: TaskView, lists: dict[str, Page[Any]]) -> graph.Drawing[str] | None:
    """What the task waits for, two steps back, and what waits for it."""
    waits_for = {task.id: [edge.depends_on_id for edge in lists["dependencies"].items]}
    for id in waits_for[task.id]:
        further = await visit.ask(ListDependencies, id=id, limit=_FURTHER_EDGES)
        waits_for[id] = [edge.depends_on_id for edge in further.items]
    for dependent in lists["dependents"].items:
        visit.tasks[dependent.id] = dependent
        waits_for.setdefault(dependent.id, [task.id])
    await visit.mention(id for ids in waits_for.values() for id in ids)
    return graph.draw(waits_for) if len(waits_for) > 1 else None


async def show(visit: Visit) -> Reply:
    query = visit.browser.query
    at = query.get("at")
    task = await visit.ask(GetTask, id=visit.browser.scope["path_params"]["id"], include="waitingOn", at=at)
    visit.tasks[task.id] = task
    lists: dict[str, Page[Any]] = {}
    for name, kind in ({"history": GetHistory} if at else _NEWEST_FIRST).items():
        lists[name] = await visit.ask(kind, id=task.id, limit=_PAGE, cursor=query.get(name), newestFirst=True)
    lists["history"] = Page(reports.folded(lists["history"].items), lists["history"].next_cursor)
    await visit.mention([task.parent_id, *(id for entry in lists["history"].items for id in story.tasks_in(entry))])
    context: dict[str, Any] = {"project": await visit.project(task.project_id), "task": task, "at": at}
    if not at:
        for name, kind in _OLDEST_FIRST.items():
            lists[name] = await visit.ask(kind, id=task.id, limit=_PAGE, cursor=query.get(name))
        lists["subtasks"] = await visit.ask(ListTasks, parentId=task.id, limit=_PAGE, cursor=query.get("subtasks"))
        context["tree"] = await _tree(visit, lists["subtasks"].items)
        context["drawing"] = await _neighbourhood(visit, task, lists)
        context["matter"] = await decisions.matter(visit, task)
    return await rendering.page(visit, "task.html", **context, **lists)


async def artifact(visit: Visit) -> Reply:
    """Always as plain text: whatever type an agent gave it, it must not run as a page of this site."""
    path = visit.browser.scope["path_params"]
    content = (await visit.ask(GetArtifact, id=path["id"], artifactId=path["artifact"])).content
    return Reply((content.text or content.uri or "").encode(), "text/plain")
