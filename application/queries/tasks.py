"""Tasks, and what accumulates on a task."""

import time
from collections.abc import Collection
from typing import Any, TypeVar

from ...domain.errors import NotFound, VersionMismatch, not_found
from ...domain.task import fence, readiness
from ...domain.task.state import TaskState
from ...domain.values import Attempt
from ...projections import entries, filters, paging, records, snapshots, tasks, words
from ...projections.listings import Search
from ...projections.records import Records
from ...projections.views import (
    ArtifactView,
    CommentView,
    DependencyView,
    Items,
    LinkView,
    Page,
    PlanView,
    ReviewView,
    TaskView,
)
from .. import history, lookup
from ..handlers import handler
from ..messages.attachments import GetArtifact, ListArtifacts, ListComments, ListDependencies, ListLinks
from ..messages.base import TaskRecords
from ..messages.claims import ListAttempts
from ..messages.decisions import ListPlans, ListReviews
from ..messages.tasks import (
    GetTask,
    GetTasks,
    Include,
    ListDependents,
    ListHeldTasks,
    ListTasks,
    TaskFilters,
    priority_number,
)
from ..reading import Reading
from . import events

V = TypeVar("V")


async def views_of(reading: Reading, states: list[TaskState], include: Collection[Include]) -> list[TaskView]:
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
    try:
        fence.check_current(task, reading.call.expected_version)
    except VersionMismatch as refusal:
        refusal.details["currentTask"] = tasks.view(task)
        raise
    if query.at is not None:
        return await _task_at(reading, task, await events.position(reading, query.at), query.include)
    if query.after_version is not None and task.version <= query.after_version and query.wait_seconds:
        ends = time.monotonic() + query.wait_seconds
        with reading.waits.open(reading.call, task.id) as wait:
            while (task := await lookup.task(reading, task.id)).version <= query.after_version:
                if wait.over or not await wait.sleep(ends - time.monotonic()):
                    break
    return (await views_of(reading, [task], query.include))[0]


async def _task_at(reading: Reading, task: TaskState, seq: int, include: Collection[Include]) -> TaskView:
    if "links" in include:
        found = await reading.replays.shared((task.id, seq), lambda: history.tasks_at(reading.db, [task.id], seq))
        past = found.get(task.id, history.Past())
    else:
        past = await history.task_at(reading.db, task.id, seq)
    if past.aggregate is None:
        raise NotFound(f"{task.key} did not exist yet at that moment. It was created at {task.created_at}.")
    view = tasks.view(past.state)
    if "links" in include:
        view.links = list(past.links.values())
    if "waitingOn" in include:
        view.waiting_on = readiness.waiting_on(past.state)
    return view


async def _principal_id(reading: Reading, name: str | None) -> str | None:
    return name and (await lookup.principal(reading, name)).id


async def filter_of(query: TaskFilters[Any], reading: Reading) -> filters.Filter:
    workspace_id, projects = reading.actor.workspace_id, await reading.projects(query.project)
    parent = await lookup.task(reading, query.parent_id) if query.parent_id else None
    matches = [await filters.with_link(reading.db, query.link)] if query.link else []
    if text := (query.q or "").strip():
        matches.append(await words.match(reading.db, workspace_id, text, await lookup.find_task(reading, text)))
    if parent and projects is not None and parent.project_id not in projects:
        matches.append(words.Match([], []))
    return filters.Filter(
        workspace_id=workspace_id,
        projects=projects,
        statuses=query.status,
        ready=query.ready,
        assignee=await _principal_id(reading, query.assignee),
        accountable=await _principal_id(reading, query.accountable),
        labels=sorted({*query.labels, *([query.label] if query.label else [])}),
        matches=matches,
        parent_id=parent and parent.id,
        priority=None if query.priority is None else priority_number(query.priority),
        created_after=query.created_after,
        created_before=query.created_before,
        due_after=query.due_after,
        due_before=query.due_before,
    )


@handler
async def list_tasks(query: ListTasks, reading: Reading) -> Page[TaskView]:
    states, cursor = await filters.page(reading.db, await filter_of(query, reading), reading.window(query))
    return Page(await views_of(reading, states, query.include), cursor)


@handler
async def list_held_tasks(query: ListHeldTasks, reading: Reading) -> Page[TaskView]:
    actor = reading.actor
    states, cursor = await reading.states(Search([entries.running(actor.id), entries.paused(actor.id)]), query)
    return Page([tasks.view(task) for task in states if actor.sees(task.workspace_id, task.project_id)], cursor)


@handler
async def get_tasks(query: GetTasks, reading: Reading) -> Items[TaskView]:
    found = await snapshots.states(reading.db, TaskState, query.ids)
    states = [found[id] for id in query.ids if id in found]
    seen = [task for task in states if reading.actor.sees(task.workspace_id, task.project_id)]
    return Items(await views_of(reading, seen, query.include))


@handler
async def list_dependents(query: ListDependents, reading: Reading) -> Page[TaskView]:
    task = await lookup.task(reading, query.id)
    return await reading.page(Search([entries.dependents(task.id)]), query, tasks.view)


@handler
async def list_dependencies(query: ListDependencies, reading: Reading) -> Page[DependencyView]:
    task, window = await lookup.task(reading, query.id), reading.window(query)
    after = window.after()
    rest = sorted((edge for edge in task.dependencies if edge.id > after), key=lambda edge: edge.id)
    page = [tasks.dependency_view(task, edge) for edge in rest[: window.limit]]
    return Page(page, paging.cursor_at(page[-1].id) if len(page) < len(rest) else None)


async def _records(kept: Records[V], query: TaskRecords[Page[V]], reading: Reading, **equal: str) -> Page[V]:
    task = await lookup.task(reading, query.id)
    return await kept.page(reading.db, task.id, reading.window(query), query.newest_first, **equal)


@handler
async def list_comments(query: ListComments, reading: Reading) -> Page[CommentView]:
    return await _records(records.COMMENTS, query, reading)


@handler
async def list_artifacts(query: ListArtifacts, reading: Reading) -> Page[ArtifactView]:
    return await _records(records.ARTIFACTS, query, reading, **({"name": query.name} if query.name else {}))


@handler
async def get_artifact(query: GetArtifact, reading: Reading) -> ArtifactView:
    task = await lookup.task(reading, query.id)
    if found := await records.ARTIFACTS.latest(reading.db, task.id, 1, id=query.artifact_id):
        return found[0]
    raise not_found("artifact", query.artifact_id)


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
