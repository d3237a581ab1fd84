"""The tasks by status, now or at an earlier moment, and as a list."""

from typing import Any

from ....application.messages.events import GetTimeline
from ....application.messages.projects import ListLabels
from ....application.messages.tasks import BrowseBoard, ListTasks
from ....domain import instants
from ....domain.errors import NotFound
from ....domain.values import Status
from ....projections.views import ProjectView, TaskView, Timeline
from .. import rendering
from ..responses import Reply
from ..visit import Visit, whole_number

CARDS = 20
MOST_CARDS = 200
ROWS = 100
_FILTERS = ("q", "assignee", "label", "priority")
_LABELS = 200


async def _filters(visit: Visit, *more: str) -> dict[str, str]:
    """A mistyped assignee is left out, and the bar of filters says so."""
    filters = {name: text for name, text in visit.browser.query.items() if name in (*_FILTERS, *more)}
    try:
        if "assignee" in filters:
            await visit.ask(ListTasks, assignee=filters["assignee"], limit=1)
    except NotFound:
        del filters["assignee"]
    return filters


async def _labels(visit: Visit, project: ProjectView | None) -> list[str]:
    names: set[str] = set()
    for each in [project] if project else (await visit.projects()).items:
        names |= {label.name for label in (await visit.ask(ListLabels, id=each.id, limit=_LABELS)).items}
    return sorted(names)


async def mention_waits(visit: Visit, tasks: list[TaskView]) -> None:
    await visit.mention(wait.task_id for task in tasks for wait in (task.waiting_on or [])[:10])


def _slider(timeline: Timeline, at: str | None, seq: int) -> dict[str, Any] | None:
    """It runs over the whole seconds from before the first event to after the last."""
    if timeline.first is None or timeline.last is None:
        return None
    start, end = (instants.to_millis(each.at) // 1000 * 1000 for each in (timeline.first, timeline.last))
    if at is None:
        return {"min": start, "max": end + 1000, "value": end + 1000, "at": None}
    if at.isdigit():
        share = (seq - timeline.first.seq) / max(timeline.last.seq - timeline.first.seq, 1)
        return {"min": start, "max": end + 1000, "value": start + int((end - start) * share), "at": None}
    at = instants.parse("at", at, end_of_day=True)
    return {"min": start, "max": end + 1000, "value": instants.to_millis(at), "at": at}


async def board(visit: Visit) -> Reply:
    query, project = visit.browser.query, await visit.project()
    at = query.get("at")
    filters = {} if at else await _filters(visit)
    wanted = {"project": project and project.id, "at": at, "include": None if at else "waitingOn", **filters}
    view = await visit.ask(BrowseBoard, limit=CARDS, **wanted)
    for place, status in enumerate(Status):
        if status in query:
            limit = min(whole_number(status, query[status]), MOST_CARDS)
            longer = await visit.ask(BrowseBoard, limit=limit, status=None if at else status.value, **wanted)
            view.columns[place] = longer.columns[place]
    await mention_waits(visit, [task for column in view.columns for task in column.items])
    return await rendering.page(
        visit,
        "board.html",
        project=project,
        columns=view.columns,
        filters=filters,
        labels=await _labels(visit, project),
        at=at,
        slider=_slider(await visit.ask(GetTimeline, project=project and project.id), at, view.seq),
        step=CARDS,
        most=MOST_CARDS,
    )


async def table(visit: Visit) -> Reply:
    project, filters = await visit.project(), await _filters(visit, "status")
    cursor = visit.browser.query.get("cursor")
    rows = await visit.ask(
        ListTasks, project=project and project.id, limit=ROWS, cursor=cursor, include="waitingOn", **filters
    )
    await mention_waits(visit, rows.items)
    labels = await _labels(visit, project)
    return await rendering.page(visit, "list.html", project=project, rows=rows, filters=filters, labels=labels)
