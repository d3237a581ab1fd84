"""The filtered list of tasks: which listing to walk, and what to check of each entry."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from ..domain import ids, instants
from ..domain.instants import Instant
from ..domain.task.state import TaskState
from ..domain.values import LinkKind, Status
from . import entries, listings
from .listings import Search
from .paging import Window
from .tables import Arguments, Reader
from .words import Match

_CROWDED = frozenset({Status.TODO, Status.DONE, Status.CANCELED})
_FEW_PRIORITIES = 16
_FEW_DUE = 1_000
_INSTANT_WIDTH = len(instants.from_millis(0))
_LAST = "~"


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
    for match in wanted.matches:
        match.narrow(search)
    return search


async def _narrowed(db: Reader, wanted: Filter, limit: int, after: str = "") -> Search:
    """A search that is good for the first `limit` entries after a position."""
    search = await listings.shortest_first(db, _search(wanted))
    if wanted.due_after or wanted.due_before:
        await _narrow_by_due(db, wanted, search)
    low = _id_at(wanted.created_after) + _LAST if wanted.created_after else ""
    high = _id_at(wanted.created_before) if wanted.created_before else _LAST
    if wanted.priority is not None:
        part = entries.priority_part(wanted.priority)
        search.ranges = [(part + low, part + high)]
    elif wanted.created_after or wanted.created_before:
        search.ranges = await _ranges_by_age(db, search, low, high, limit, after)
        if not search.ranges:
            id = f"substr(l.position, {entries.PRIORITY_WIDTH + 1})"
            search.bounds.append((f"{id} > {{}} AND {id} < {{}}", (low, high)))
    return search


def _id_at(instant: Instant) -> str:
    return f"tsk_{ids.time_part(instants.to_millis(instant))}"


async def _ranges_by_age(
    db: Reader, search: Search, low: str, high: str, limit: int, after: str
) -> list[tuple[str, str]]:
    """Within one priority tasks are in order of age, so a time is one range for each priority in use.

    These are as many of the ranges as it takes to find `limit` tasks; none if that is too many to seek one by one.
    """
    ranges: list[tuple[str, str]] = []
    walked, part = Search(search.listings, search.projects), after[: entries.PRIORITY_WIDTH]
    while search.listings and len(ranges) < _FEW_PRIORITIES:
        rows = await listings.positions(db, walked, 1, part + _LAST if ranges else after)
        if not rows:
            return ranges
        part = rows[0][0][: entries.PRIORITY_WIDTH]
        ranges.append((part + low, part + high))
        limit -= len(await listings.positions(db, replace(search, ranges=ranges[-1:]), limit, after))
        if limit <= 0:
            return ranges
    return []


async def _narrow_by_due(db: Reader, wanted: Filter, search: Search) -> None:
    """A few are found by date and then put in order. Many are met soon enough by walking in order."""
    low, high = wanted.due_after + _LAST if wanted.due_after else "", wanted.due_before or _LAST
    by_date = Search([entries.due(wanted.workspace_id)], wanted.projects, ranges=[(low, high)])
    found = [position for position, _ in await listings.positions(db, by_date, _FEW_DUE)]
    if len(found) < _FEW_DUE:
        search.among = [at[_INSTANT_WIDTH:] + at[:_INSTANT_WIDTH] for at in found]
    else:
        due = f"substr(l.position, {entries.RANK_WIDTH + 1})"
        search.bounds.append((f"{due} > {{}} AND {due} < {{}}", (low, high)))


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
    rows, cursor = await listings.page(db, await _narrowed(db, wanted, window.limit + 1, window.after()), window)
    return [task for _, task in rows], cursor


async def count_matches(db: Reader, wanted: Filter, limit: int) -> int:
    return await listings.count(db, await _narrowed(db, wanted, limit), limit)
