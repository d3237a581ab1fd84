"""Tasks, the board, and what accumulates on a task."""

import time
from collections.abc import Collection
from typing import TypeVar

from ...domain import limits
from ...domain.task.state import TaskState
from ...domain.values import Attempt, Status
from ...projections import entries, log, paging, records, tasks
from ...projections.listings import Search
from ...projections.paging import Window
from ...projections.records import Records
from ...projections.views import (
    ArtifactView,
    BoardView,
    Column,
    CommentView,
    DependencyView,
    LinkView,
    Page,
    PlanView,
    ReviewView,
    TaskView,
)
from .. import lookup
from ..handlers import handler
from ..messages.attachments import ListArtifacts, ListComments, ListDependencies, ListLinks
from ..messages.claims import ListAttempts
from ..messages.decisions import ListPlans, ListReviews
from ..messages.projects import GetBoard
from ..messages.tasks import GetTask, Include, ListHeldTasks, ListTasks, priority_number
from ..reading import Reading

V = TypeVar("V")


async def _views(reading: Reading, states: list[TaskState], include: Collection[Include]) -> list[TaskView]:
    views = [tasks.view(state) for state in states]
    if "links" in include:
        links: dict[str, list[LinkView]] = {state.id: [] for state in states}
        for link in await records.LINKS.of_tasks(reading.db, [state.id for state in states if state.links]):
            links[link.task_id].append(link)
        for view in views:
            view.links = links[view.id]
    if "waitingOn" in include:
        for view, state in zip(views, states, strict=True):
            view.waiting_on = await tasks.waiting_on(reading.db, state)
    return views


@handler
async def get_task(query: GetTask, reading: Reading) -> TaskView:
    task = await lookup.task(reading, query.id)
    if query.after_version is not None and task.version <= query.after_version and query.wait_seconds:
        ends = time.monotonic() + query.wait_seconds
        with reading.waits.open(reading.call, task.id) as wait:
            while (task := await lookup.task(reading, task.id)).version <= query.after_version:
                if wait.over or not await wait.sleep(ends - time.monotonic()):
                    break
    return (await _views(reading, [task], query.include))[0]


async def _principal_id(reading: Reading, name: str | None) -> str | None:
    return name and (await lookup.principal(reading, name)).id


@handler
async def list_tasks(query: ListTasks, reading: Reading) -> Page[TaskView]:
    projects = await reading.projects(query.project)
    parent = await lookup.task(reading, query.parent_id) if query.parent_id else None
    wanted = tasks.Filter(
        workspace_id=reading.actor.workspace_id,
        projects=projects,
        statuses=query.status,
        ready=query.ready,
        assignee=await _principal_id(reading, query.assignee),
        accountable=await _principal_id(reading, query.accountable),
        labels=[query.label] if query.label else [],
        link=query.link,
        parent_id=parent and parent.id,
        priority=None if query.priority is None else priority_number(query.priority),
        created_after=query.created_after,
        created_before=query.created_before,
        due_after=query.due_after,
        due_before=query.due_before,
    )
    if parent and projects is not None and parent.project_id not in projects:
        return Page([], None)
    states, cursor = await tasks.page(reading.db, wanted, reading.window(query))
    return Page(await _views(reading, states, query.include), cursor)


@handler
async def list_held_tasks(query: ListHeldTasks, reading: Reading) -> Page[TaskView]:
    actor = reading.actor
    states, cursor = await reading.states(Search([entries.running(actor.id), entries.paused(actor.id)]), query)
    return Page([tasks.view(task) for task in states if actor.sees(task.workspace_id, task.project_id)], cursor)


@handler
async def get_board(query: GetBoard, reading: Reading) -> BoardView:
    project = await lookup.project(reading, query.id)
    window = Window(reading.limit(query.limit), None, limits.PAGE_BYTES // len(Status))
    async with reading.db.read() as db:
        board = BoardView(await log.head(db), [])
        for status, count in (await tasks.counts(db, [project.id])).items():
            wanted = tasks.Filter(workspace_id=project.workspace_id, projects=[project.id], statuses=[status])
            states, cursor = await tasks.page(db, wanted, window) if count else ([], None)
            board.columns.append(Column(status, count, [tasks.view(state) for state in states], cursor))
    return board


@handler
async def list_dependencies(query: ListDependencies, reading: Reading) -> Page[DependencyView]:
    task, window = await lookup.task(reading, query.id), reading.window(query)
    after = window.after()
    rest = sorted((edge for edge in task.dependencies if edge.id > after), key=lambda edge: edge.id)
    page = [tasks.dependency_view(task, edge) for edge in rest[: window.limit]]
    return Page(page, paging.cursor_at(page[-1].id) if len(page) < len(rest) else None)


async def _records(
    kept: Records[V],
    query: ListComments | ListArtifacts | ListLinks | ListReviews | ListPlans | ListAttempts,
    reading: Reading,
) -> Page[V]:
    return await kept.page(reading.db, (await lookup.task(reading, query.id)).id, reading.window(query))


@handler
async def list_comments(query: ListComments, reading: Reading) -> Page[CommentView]:
    return await _records(records.COMMENTS, query, reading)


@handler
async def list_artifacts(query: ListArtifacts, reading: Reading) -> Page[ArtifactView]:
    return await _records(records.ARTIFACTS, query, reading)


@handler
async def list_links(query: ListLinks, reading: Reading) -> Page[LinkView]:
    return await _records(records.LINKS, query, reading)


@handler
async def list_reviews(query: ListReviews, reading: Reading) -> Page[ReviewView]:
    return await _records(records.REVIEWS, query, reading)


@handler
async def list_plans(query: ListPlans, reading: Reading) -> Page[PlanView]:
    return await _records(records.PLANS, query, reading)


@handler
async def list_attempts(query: ListAttempts, reading: Reading) -> Page[Attempt]:
    return await _records(records.ATTEMPTS, query, reading)
