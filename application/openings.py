"""Finding the work that a claim-next takes. Listings propose, and the aggregates decide."""

from ..domain.aggregate import State
from ..domain.demand import Opening, Wish
from ..domain.task import claims
from ..domain.task.aggregate import Task
from ..domain.values import ROLE_FOR, Role
from ..projections import entries, tool_sets
from .work import UnitOfWork

_LOOK_AHEAD = 32

Found = tuple[str, Opening]
"""With its position, by which openings of different listings compare."""


async def best(work: UnitOfWork, wish: Wish, full_load: int | None) -> Opening | None:
    """`full_load` is the caller's load if it is at its cap."""
    found = await _first(work, entries.offered(work.actor.id), None, wish, full_load)
    if found is None and full_load is None:
        found = await _best_open(work, wish)
    return found and found[1]


async def _usable_tool_sets(work: UnitOfWork) -> list[str]:
    actor, known = work.actor, work.batch.cache.tool_sets
    if not actor.tools:
        return [""]
    if actor.workspace_id not in known:
        known[actor.workspace_id] = await tool_sets.fetch(await work.batch.reader(), actor.workspace_id)
    return ["", *(part for part, tools in known[actor.workspace_id].items() if actor.tools.issuperset(tools))]


async def _best_open(work: UnitOfWork, wish: Wish) -> Found | None:
    actor, first = work.actor, None
    projects = (wish.project_id,) if wish.project_id or actor.project_ids is None else actor.project_ids
    label, usable = min(wish.labels, default=""), await _usable_tool_sets(work)
    for kind in wish.kinds:
        if ROLE_FOR[kind] in actor.roles:
            for tools in usable if ROLE_FOR[kind] is Role.WORKER else ("",):
                for project in projects:
                    found = await _first(work, entries.open_to(actor.workspace_id, kind, tools, label), project, wish)
                    if found and (first is None or found[0] < first[0]):
                        first = found
    return first


async def _first(
    work: UnitOfWork, listing: str, project: str | None, wish: Wish, full_load: int | None = None
) -> Found | None:
    seen, limit = 0, _LOOK_AHEAD
    while rows := (await work.rows(listing, limit, project))[seen:]:
        for at, (position, id) in enumerate(rows):
            if not work.has(id):
                await work.load([id for _, id in rows[at:]])
            opening = entries.opening_of(await work.state(State, id))
            if opening is None or not wish.takes(work.actor, opening):
                continue
            if full_load is None or claims.has_room(await work.get(Task, opening.task_id), full_load):
                return position, opening
        seen, limit = seen + len(rows), limit * 4
    return None
