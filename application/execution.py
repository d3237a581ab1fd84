"""One command in a batch: token, existence, replay, the handler, the reactions."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from ..domain.errors import IdempotencyMismatch, NotFound, Refusal
from ..domain.task.state import TaskState
from ..projections import entries, tasks
from ..projections.views import task_version
from . import idempotency, lookup
from .batch import Batch
from .call import NOTHING, Answer, Call
from .commands import HANDLERS
from .idempotency import Stored
from .messages.base import Command, TaskCommand
from .messages.claims import ClaimNext
from .messages.decisions import DecideApproval
from .messages.importing import ImportTasks
from .messages.projects import CreateLabel, UpdateProject
from .messages.tasks import TransitionTask
from .reactions import react
from .work import Surroundings, UnitOfWork, current_actor

_READ_AHEAD = 256


class Submission:
    __slots__ = ("call", "command", "key", "request")

    def __init__(self, command: Command[Any], call: Call) -> None:
        self.command, self.call = command, call
        self.key = self.request = ""
        if call.actor and call.idempotency_key:
            self.key = idempotency.key_of(call.actor.id, call.idempotency_key)
            self.request = idempotency.request_of(command)


async def prepare(batch: Batch, submissions: Sequence[Submission]) -> dict[str, Stored]:
    """Read in a few queries what the commands would each ask for. Returns the answers under their keys."""
    ids: list[str] = []
    listings: list[str] = []
    for each in submissions[:_READ_AHEAD]:
        command, actor = each.command, each.call.actor
        if isinstance(command, TaskCommand) and command.id.startswith("tsk_"):
            ids.append(command.id)
            if isinstance(command, TransitionTask):
                listings.append(entries.dependents(command.id))
        elif isinstance(command, ClaimNext) and actor and (entries.offered(actor.id), None) not in batch.cache.fronts:
            listings.append(entries.offered(actor.id))
    await batch.load(ids)
    await batch.load_listings(listings, if_short=True)
    return await idempotency.fetch(batch.tx, [each.key for each in submissions if each.key])


async def execute(batch: Batch, around: Surroundings, submission: Submission, answered: dict[str, Stored]) -> Answer:
    command, call = submission.command, submission.call
    actor = call.actor and await current_actor(batch, call.actor.token_id, call.actor.id)
    work = UnitOfWork(batch, around, call, actor)
    if stored := answered.get(submission.key):
        return await _replay(work, submission, stored)
    try:
        result = await HANDLERS[type(command)](command, work)
        await react(work)
    except Refusal as refusal:
        _show_current_task(batch, refusal)
        raise
    if result is None:
        return NOTHING
    answer = Answer(msgspec.json.encode(result), task_version(result))
    await work.accept()
    if submission.key:
        body = msgspec.json.encode(replace(result, secret=None)) if hasattr(result, "secret") else answer.body
        projects = " ".join(work.project_ids())
        stored = Stored(submission.key, submission.request, batch.millis, projects, answer.task_version, body)
        answered[submission.key] = stored
        batch.pending.writes.insert(idempotency.IDEMPOTENCY, *astuple(stored))
    return answer


async def _replay(work: UnitOfWork, submission: Submission, stored: Stored) -> Answer:
    command, actor = submission.command, work.actor
    if isinstance(command, TaskCommand):
        await lookup.task(work, command.id)
    elif isinstance(command, DecideApproval):
        await lookup.approval(work, command.id)
    elif isinstance(command, UpdateProject | CreateLabel | ImportTasks):
        await lookup.project(work, command.id)
    if stored.request != submission.request:
        raise IdempotencyMismatch("This idempotency key was used for another request. Use a new key for each.")
    if not actor.covers(tuple(stored.projects.split())):
        raise NotFound("The request under this key is about a project that this token cannot see.")
    return Answer(stored.body, stored.task_version)


def _show_current_task(batch: Batch, refusal: Refusal) -> None:
    """Rules attach the task that they were changing; the caller must see it without the refused changes."""
    attached = refusal.details.pop("currentTask", None)
    snapshot = batch.cache.snapshots.get(attached.id) if attached else None
    if snapshot and isinstance(snapshot.state, TaskState):
        refusal.details["currentTask"] = tasks.view(snapshot.state)
