"""The form that makes a task, and the same form for changing one."""

import secrets
from typing import Any

from ....application.messages.access import GetNames
from ....application.messages.tasks import CreateTask, GetTask, UpdateTask
from ....domain.errors import Invalid, NotFound, Refusal, Unavailable, VersionMismatch
from ....domain.ids import digest
from ....projections.views import TaskView
from .. import fields, refusals, responses
from ..fields import Texts
from ..responses import Reply
from ..visit import Visit

_ONLY_NEW = ("projectId", "dependsOn")
_PRINCIPALS = ("assignee", "accountable")
_TRIES = 3


async def _form(visit: Visit, values: Texts, refusal: Refusal | None, **context: Any) -> Reply:
    faulty = refusal and refusal.details.get("field")
    return await refusals.form(visit, "task_form.html", refusal, values=values, faulty=faulty, **context)


async def _new_form(visit: Visit, values: Texts, refusal: Refusal | None = None, key: str | None = None) -> Reply:
    try:
        project = await visit.project(values["projectId"].strip())
    except (NotFound, Invalid):
        # A mistyped key must not cost the rest of the form.
        if not refusal:
            raise
        project = None
    return await _form(visit, values, refusal, project=project, task=None, key=key or secrets.token_urlsafe())


async def new(visit: Visit) -> Reply:
    visit.actor.require(*CreateTask.SCOPES)
    values = fields.BLANK | dict.fromkeys(_ONLY_NEW, "")
    if name := visit.browser.query.get("parent"):
        parent = await visit.ask(GetTask, id=name)
        values |= {"parentId": parent.key, "projectId": parent.project_id, "autoAssign": "on" * parent.auto_assign}
    return await _new_form(visit, values)


async def create(visit: Visit) -> Reply:
    form = visit.browser.form
    values = fields.BLANK | fields.typed(form) | {name: form.get(name, "") for name in _ONLY_NEW}
    given = {name: text for name, text in values.items() if text or name in fields.SWITCHES}
    try:
        task = await visit.send(CreateTask, fields.to_wire(CreateTask, given), key=form.get("key"))
    except Refusal as refusal:
        # After a failed commit the task may exist, and the same key keeps a second try from making another.
        return await _new_form(visit, values, refusal, form.get("key") if isinstance(refusal, Unavailable) else None)
    return responses.redirect(f"/tasks/{task.key}")


async def _current(visit: Visit) -> tuple[TaskView, Texts]:
    task = await visit.ask(GetTask, id=visit.browser.scope["path_params"]["id"])
    await visit.mention([task.parent_id])
    return task, fields.of(task, visit.tasks.get(task.parent_id or ""))


async def _edit_form(
    visit: Visit, task: TaskView, current: Texts, edits: Texts, theirs: Texts, refusal: Refusal | None = None
) -> Reply:
    # Where principals are typed and not chosen, the form sends back the name, which is no edit either.
    named = await visit.ask(GetNames, ids=[current[name] for name in _PRINCIPALS if current[name]])
    names = {each.id: fields.as_input(each.name) for each in named.items}
    shown = [(name, names[current[name]]) for name in _PRINCIPALS if current[name] in names]
    seen = [(name, digest(text)) for name, text in (*shown, *current.items())]
    project = await visit.project(task.project_id)
    return await _form(visit, current | edits, refusal, project=project, task=task, seen=seen, theirs=theirs)


async def edit(visit: Visit) -> Reply:
    visit.actor.require(*UpdateTask.SCOPES)
    return await _edit_form(visit, *await _current(visit), {}, {})


async def save(visit: Visit) -> Reply:
    """The form carries a digest of each field as it was shown. That tells the person's edits from others' since.

    So an agent's reports of progress, which raise the version and touch none of these fields, spoil no edit.
    """
    browser, tries = visit.browser, 0

    def differing(texts: Texts) -> Texts:
        return {name: text for name, text in texts.items() if digest(text) not in browser.all(f"seen.{name}")}

    edits = differing(fields.typed(browser.form))
    while True:
        task, current = await _current(visit)
        theirs, tries = differing(current), tries + 1
        try:
            if theirs:
                raise VersionMismatch(f"Someone changed {task.key} while you were editing, so nothing was saved yet.")
            await visit.send(UpdateTask, {"id": task.id, **fields.to_wire(UpdateTask, edits)}, task.version)
        except Refusal as refusal:
            if theirs or tries == _TRIES or not isinstance(refusal, VersionMismatch):
                return await _edit_form(visit, task, current, edits, theirs, refusal)
        else:
            return responses.redirect(f"/tasks/{task.key}")
