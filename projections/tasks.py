"""Tasks as readers see them: the view, the filtered list, and the board's counts."""

from collections.abc import Collection
from dataclasses import dataclass

import msgspec

from ..domain import ids, instants
from ..domain.aggregate import State
from ..domain.instants import Instant
from ..domain.project import ProjectState
from ..domain.task import readiness
from ..domain.task.state import Dependency, TaskState
from ..domain.values import FINAL, LinkKind, Status, Wait, WaitingOn
from . import entries, listings
from .listings import Search
from .paging import Window
from .tables import Arguments, Reader, Table, Writes
from .views import DependencyView, LeaseView, TaskView
from .words import Match

COUNTS = Table("status_counts", {"project_id": str, "status": str, "tasks": int}, key=("project_id", "status"))

_NAMED_SUBTASKS = 100
_CROWDED = frozenset({Status.TODO, Status.DONE, Status.CANCELED})
_CREATED = f"substr(l.position, {entries.PRIORITY_WIDTH + 5}, 12)"
_DUE = f"substr(l.position, {entries.RANK_WIDTH + 1})"


def view(task: TaskState) -> TaskView:
    lease = task.lease
    return TaskView(
        task.id,
        task.workspace_id,
        task.project_id,
        task.number,
        task.key,
        task.title,
        task.description,
        task.status,
        task.status_message,
        task.progress,
        task.blocked_reason,
        task.accountable,
        task.assignee,
        lease and LeaseView(lease.holder, lease.token, lease.expires_at),
        task.parent_id,
        task.roll_up,
        task.priority,
        task.labels,
        task.due_at,
        task.not_before,
        task.auto_assign,
        task.required_tools,
        task.parallel_group,
        task.completion_behavior,
        task.max_depth,
        task.max_agent_loops,
        task.attempts,
        task.agent_loop_count,
        task.authorization,
        task.metadata or {},
        task.version,
        task.created_by,
        task.created_at,
        task.updated_at,
    )


def dependency_view(task: TaskState, edge: Dependency) -> DependencyView:
    return DependencyView(edge.id, task.workspace_id, task.id, edge.depends_on_id)


def _counted_as(task: State | None) -> str | None:
    return (entries.READY if readiness.is_ready(task) else task.status.value) if isinstance(task, TaskState) else None


def count(old: State | None, new: State, writes: Writes) -> None:
    if isinstance(new, TaskState):
        if (was := _counted_as(old)) != (now := _counted_as(new)):
            writes.add(COUNTS, (new.project_id, now), 1)
            if was:
                writes.add(COUNTS, (new.project_id, was), -1)
    elif isinstance(new, ProjectState) and old is None:
        # Every row exists from the start, so the rows do not depend on how events were batched.
        for status in (entries.READY, *Status):
            writes.add(COUNTS, (new.id, str(status)), 0)


async def counts(db: Reader, project_ids: Collection[str]) -> dict[Status, int]:
    found = dict.fromkeys(Status, 0)
    sql = "SELECT status, tasks FROM status_counts WHERE project_id = ANY($1)"
    for status, tasks in await db.fetch(sql, list(project_ids)):
        found[Status.TODO if status == entries.READY else Status(status)] += tasks
    return found


async def all_counts(db: Reader) -> dict[str, int]:
    """Over every workspace. `ready` is counted apart from the rest of `todo`."""
    rows = await db.fetch("SELECT status, CAST(sum(tasks) AS BIGINT) FROM status_counts GROUP BY status")
    return {row[0]: row[1] for row in rows}


async def waiting_on(db: Reader, task: TaskState) -> list[WaitingOn]:
    """The domain's reasons, with the open subtasks named."""
    found: list[WaitingOn] = []
    for wait in readiness.waiting_on(task):
        if wait.reason is Wait.SUBTASK:
            is_open = [status for status in Status if status not in FINAL]
            search = Search([entries.subtasks(task.id)])
            search.also_in.append(entries.status_listings(task.workspace_id, is_open, None))
            rows, _ = await listings.page(db, search, Window(_NAMED_SUBTASKS))
            found += [WaitingOn(Wait.SUBTASK, subtask.id) for _, subtask in rows]
        else:
            found.append(wait)
    return found


@dataclass(slots=True, kw_only=True)
class Filter:
    workspace_id: str
    projects: Collection[str] | None
    statuses: Collection[Status] = ()
    ready: bool | None = None
    assignee: str | None = None
    accountable: str | None = None
    labels: Collection[str] = ()
    matches: Collection[Match] = ()
    parent_id: str | None = None
    priority: int | None = None
    created_after: Instant | None = None
    created_before: Instant | None = None
    due_after: Instant | None = None
    due_before: Instant | None = None


def _search(wanted: Filter) -> Search:
    """Walk the listing that is likely to be shortest, and look each entry up in the others."""
    workspace = wanted.workspace_id
    by_status = entries.status_listings(workspace, list(wanted.statuses or Status), wanted.ready)
    groups = [[entries.by_label(workspace, label)] for label in wanted.labels]
    groups += [[entries.by_assignee(wanted.assignee)]] if wanted.assignee else []
    groups += [[entries.by_accountable(wanted.accountable)]] if wanted.accountable else []
    if wanted.statuses or wanted.ready is not None:
        groups.insert(0 if wanted.statuses and _CROWDED.isdisjoint(wanted.statuses) else len(groups), by_status)
    by_due = bool(wanted.due_after or wanted.due_before)
    if wanted.parent_id:
        groups.insert(0, [entries.subtasks(wanted.parent_id)])
    if by_due:
        groups.insert(0, [entries.dated(workspace)])
    walked, *others = groups or [by_status]
    # A parent fixes the project, and its listing has no project column.
    projects = None if wanted.parent_id and not by_due else wanted.projects
    search = Search(walked, projects, list(others), entries.RANK_WIDTH if by_due else None)
    if wanted.priority is not None:
        part = entries.priority_part(wanted.priority)
        search.bounds += [("l.position > {} AND l.position < {}", (part, part + "~"))]
    for condition, instant in ((" > {}", wanted.created_after), (" < {}", wanted.created_before)):
        if instant:
            search.bounds.append((_CREATED + condition, (ids.time_part(instants.to_millis(instant)),)))
    for condition, instant in ((" > {}", wanted.due_after), (" < {}", wanted.due_before)):
        if instant:
            search.bounds.append((_DUE + condition, (instant,)))
    for match in wanted.matches:
        match.narrow(search)
    return search


async def with_link(db: Reader, link: str) -> Match:
    """The tasks that have a link, given as `ref` or `kind:ref`."""
    arg = Arguments()
    kind, _, ref = link.partition(":")
    condition = f"k.ref = {arg(link)}"
    if kind in tuple(LinkKind):
        condition = f"({condition} OR (k.ref = {arg(ref)} AND k.kind = {arg(kind)}))"
    rank = f"SELECT position FROM listings WHERE listing = {arg(entries.linked(''))} || k.task_id"
    return Match([row[0] for row in await db.fetch(f"SELECT ({rank}) FROM links k WHERE {condition}", *arg)], [])


async def page(db: Reader, wanted: Filter, window: Window) -> tuple[list[TaskState], str | None]:
    rows, cursor = await listings.page(db, _search(wanted), window)
    return [task for _, task in rows], cursor


async def count_matches(db: Reader, wanted: Filter, limit: int) -> int:
    return await listings.count(db, _search(wanted), limit)


def within(states: list[TaskState], byte_limit: int) -> list[TaskView]:
    """The views of as many of these tasks as fit in a page."""
    views: list[TaskView] = []
    for shown in map(view, states):
        byte_limit -= len(msgspec.json.encode(shown))
        if views and byte_limit < 0:
            break
        views.append(shown)
    return views
