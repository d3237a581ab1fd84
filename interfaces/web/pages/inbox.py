"""All that waits for a human, with one task open beside the list."""

from typing import Any

from ....application.messages.attachments import ListArtifacts, ListComments, ListLinks
from ....application.messages.decisions import ListInbox, ListReviews
from ....application.messages.tasks import GetTask
from .. import rendering
from ..responses import Reply
from ..visit import Visit
from . import decisions

_ENTRIES = 50
_RECENT = 5


async def _work(visit: Visit, name: str) -> dict[str, Any]:
    task = await visit.ask(GetTask, id=name, include="waitingOn")
    recent = {"id": task.id, "limit": _RECENT, "newestFirst": True}
    return {
        "task": task,
        "matter": await decisions.matter(visit, task),
        "artifacts": await visit.ask(ListArtifacts, **recent),
        "comments": await visit.ask(ListComments, **recent),
        "reviews": await visit.ask(ListReviews, **recent),
        "links": await visit.ask(ListLinks, id=task.id, limit=_ENTRIES),
    }


async def show(visit: Visit) -> Reply:
    query = visit.browser.query
    entries = await visit.ask(ListInbox, limit=_ENTRIES, cursor=query.get("cursor"))
    chosen = query.get("task") or next((entry.task_key for entry in entries.items), None)
    work = await _work(visit, chosen) if chosen else {"task": None}
    return await rendering.page(visit, "inbox.html", project=await visit.project(), entries=entries, **work)
