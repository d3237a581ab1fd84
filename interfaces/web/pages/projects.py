"""The list of projects, a project's settings, and adding a project."""

import math
from typing import Any

import msgspec

from ....application.messages.projects import CreateProject, ListProjects, UpdateProject
from ....domain.errors import Invalid, Refusal
from ....domain.policy import policy_of
from ....domain.values import Settings
from ....projections.views import ProjectView
from ... import parsing
from .. import fields, refusals, rendering, responses
from ..browser import Browser
from ..responses import Reply
from ..visit import Visit
from . import actions

_PAGE = 50
_MINUTE = 60_000
_USUAL_GATES = {
    "in_review->done": "Finishing a task",
    "todo->in_progress": "Starting a task",
    "*->canceled": "Canceling a task",
}


async def one(visit: Visit) -> ProjectView | None:
    """For pages that cannot show all projects at once."""
    return await visit.project() or next(iter((await visit.projects()).items), None)


async def show(visit: Visit) -> Reply:
    listed = await visit.ask(ListProjects, limit=_PAGE, cursor=visit.browser.query.get("cursor"))
    return await rendering.page(visit, "projects.html", listed=listed)


async def settings(visit: Visit) -> Reply:
    project = await one(visit)
    given: dict[str, Any] = msgspec.to_builtins(project.settings) if project else {}
    minutes = {name: f"{given[name] / _MINUTE:.15g}" if given.get(name) else "" for name in ("leaseTtl", "queueTtl")}
    return await rendering.page(
        visit,
        "settings.html",
        project=project,
        given=given,
        minutes=minutes,
        usual=policy_of(Settings()),
        gates=_USUAL_GATES,
    )


def _millis(field: str, minutes: str) -> int:
    try:
        millis = float(minutes) * _MINUTE
    except ValueError:
        millis = math.nan
    if not math.isfinite(millis):
        raise Invalid(f"`{field}` must be a number of minutes.", field=field)
    return round(millis)


def _settings(browser: Browser) -> dict[str, Any]:
    """What is left blank stays unset."""
    form = browser.form
    texts = {name: text for name, text in form.items() if text and name in parsing.fields_of(Settings)}
    given = parsing.from_texts(Settings, texts.items())
    given |= {name: _millis(name, texts[name]) for name in ("leaseTtl", "queueTtl") if name in texts}
    if form.get("endless"):
        given["leaseTtl"] = None
    if gates := [gate for text in browser.all("gates") for gate in fields.split("gates", text)]:
        given["approvalRequired"] = list(dict.fromkeys(gates))
    return given


async def save(visit: Visit) -> Reply:
    form = visit.browser.form
    await visit.ask(UpdateProject, id=form.get("id"), name=form.get("name"), settings=_settings(visit.browser))
    return actions.done(visit, "Settings saved.")


async def new(visit: Visit, refusal: Refusal | None = None) -> Reply:
    visit.actor.require(*CreateProject.SCOPES)
    return await refusals.form(visit, "project_form.html", refusal, values=visit.browser.form)


async def create(visit: Visit) -> Reply:
    form = visit.browser.form
    try:
        given = _settings(visit.browser)
        project = await visit.ask(CreateProject, key=form.get("key"), name=form.get("name"), settings=given)
    except Refusal as refusal:
        return await new(visit, refusal)
    return responses.redirect(rendering.link("/", project))
