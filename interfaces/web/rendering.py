"""Templates to HTML, inside the frame that all pages share."""

import asyncio
from functools import partial
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...application.messages.access import GetNames
from ...application.messages.decisions import CountInbox
from ...domain.task.moves import allowed_from
from ...domain.values import FINAL, LinkKind, Scope, Status
from ...projections.views import ProjectView
from . import assets, fields, graph, markdown, story, wording
from .browser import form_token
from .responses import Reply
from .visit import Visit
from .wording import Names

_OFFERED_PEOPLE = 50
_KNOWN_NAMES = 100

_TEMPLATES = Environment(
    loader=PackageLoader(__name__.rpartition(".")[0]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_FILTERS: dict[str, Any] = {"markdown": markdown.render, "web_address": markdown.is_web_address, "json": fields.as_json}
_TEMPLATES.filters.update(_FILTERS)
_SHARED: dict[str, Any] = {
    "static": f"/ui/static/{assets.EDITION}",
    "words": wording,
    "story": story,
    "graph": graph,
    "STATUSES": wording.STATUSES,
    "FINAL": FINAL,
    "LINK_KINDS": list(LinkKind),
}


def link(path: str, project: ProjectView | None, **query: str | None) -> str:
    given = {name: value for name, value in {"project": project and project.key, **query}.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def bare(template: str, status: int = 200, /, **context: Any) -> Reply:
    """A page that needs no login."""
    return Reply(_TEMPLATES.get_template(template).render(_SHARED | context).encode(), "text/html", status)


async def page(visit: Visit, template: str, status: int = 200, /, **context: Any) -> Reply:
    """With `still`, live updates leave the page's content alone."""
    actor = visit.actor

    def moves(source: Status) -> tuple[Status, ...]:
        return allowed_from(source, human=not actor.is_agent) if Scope.WRITE in actor.scopes else ()

    people = (await visit.ask(GetNames, limit=_KNOWN_NAMES)).items
    names, projects, only = Names(people), await visit.projects(), await visit.only_project()
    frame = {
        "actor": actor,
        "may": {scope.name.lower(): scope in actor.scopes for scope in Scope},
        "moves": moves,
        "projects": projects.items,
        "more_projects": projects.next_cursor is not None,
        "only_project": only,
        "project": only,
        "waiting": await visit.ask(CountInbox),
        "people": [each for each in people[:_OFFERED_PEOPLE] if not each.disabled],
        "more_people": len(people) > _OFFERED_PEOPLE,
        "name": names,
        "tasks": visit.tasks,
        "query": visit.browser.query,
        "here": visit.browser.address,
        "link": link,
        "csrf": form_token(visit.secret),
        "position": visit.position,
        "now": visit.board.clock.now(),
        "still": False,
    }
    # In a thread, as a long Markdown text would hold up every other request.
    render = partial(bare, template, status, **(frame | context))
    reply = await asyncio.to_thread(render)
    if names.unknown:
        names.learn((await visit.ask(GetNames, ids=list(names.unknown))).items)
        reply = await asyncio.to_thread(render)
    return reply
