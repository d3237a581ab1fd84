"""A project's tasks with all that an import restores."""

from collections.abc import AsyncGenerator

import msgspec

from ...domain import limits
from ...domain.task.state import TaskState
from ...projections import entries, listings, paging, records, tasks
from ...projections.listings import Search
from ...projections.paging import Window
from ...projections.tables import Reader
from ...projections.views import Page
from .. import lookup
from ..handlers import handler
from ..messages.importing import ExportedTask, ExportTasks
from ..reading import Reading

_PAGE_TASKS = 100
_ATTACHMENTS = Window(limits.BATCH, None, limits.MIB)


@handler
async def export_tasks(query: ExportTasks, reading: Reading) -> Page[ExportedTask]:
    """A number never changes, so no edit during an export makes it miss or repeat a task."""
    project, window = await lookup.project(reading, query.id), reading.window(query)
    items: list[ExportedTask] = []
    room, limit = window.byte_limit, min(window.limit, _PAGE_TASKS)
    async with reading.db.read() as db:
        states = await _numbered(db, project.id, window.after_number(), limit + 1)
        async for item in _exported(db, states[:limit]):
            room -= len(msgspec.json.encode(item))
            if items and room < 0:
                break
            items.append(item)
    return Page(items, paging.cursor_at(items[-1].task.number) if len(items) < len(states) else None)


async def _numbered(db: Reader, project_id: str, after: int, count: int) -> list[TaskState]:
    """The listing runs from the newest task down, and numbers have no gaps."""
    start = paging.cursor_at(entries.number_position(after + count + 1))
    rows, _ = await listings.page(
        db, Search([entries.numbers(project_id)]), Window(count, start, count * limits.PAGE_BYTES)
    )
    return [task for _, task in reversed(rows) if task.number > after]


async def _exported(db: Reader, states: list[TaskState]) -> AsyncGenerator[ExportedTask]:
    """Most tasks' links and comments come from two queries. Long lists are read only when their task is reached."""
    links = await records.LINKS.short_lists(db, {state.id: state.links for state in states})
    comments = await records.COMMENTS.short_lists(db, {state.id: state.comments for state in states})
    for state in states:
        id, view = state.id, tasks.view(state)
        view.links = links[id] if id in links else await records.LINKS.of_tasks(db, [id])
        yield ExportedTask(
            view,
            [edge.depends_on_id for edge in state.dependencies],
            Page(comments[id], None) if id in comments else await records.COMMENTS.page(db, id, _ATTACHMENTS),
            await records.ARTIFACTS.page(db, id, _ATTACHMENTS) if state.artifacts else Page([], None),
        )
