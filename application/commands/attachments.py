"""Comments, artifacts, links, labels and dependencies."""

from ...domain.errors import Invalid, not_found
from ...domain.task import edits, relations
from ...domain.task.aggregate import Task
from ...domain.task.events import ArtifactAdded, LinkAdded, LinkRemoved
from ...domain.values import CommentKind, LinkKind
from ...projections import records, tasks
from ...projections.views import (
    ArtifactResult,
    CommentResult,
    DependencyResult,
    LinkResult,
    LinkView,
    TaskView,
)
from .. import graph, lookup
from ..handlers import handler
from ..messages.attachments import (
    AddArtifact,
    AddComment,
    AddDependency,
    AddLabel,
    AddLink,
    RemoveDependency,
    RemoveLabel,
    RemoveLink,
)
from ..work import UnitOfWork
from . import projects, steps


@handler
async def add_comment(command: AddComment, work: UnitOfWork) -> CommentResult:
    task = await steps.admitted(work, command)
    if command.reply_to:
        kind = await records.comment_kind(await work.batch.reader(), task.id, command.reply_to)
        is_answer = command.kind is CommentKind.ANSWER
        if kind is None or (is_answer and kind != CommentKind.QUESTION):
            raise Invalid(
                f"`replyTo` must be the id of a {'question' if is_answer else 'comment'} on {task.state.key}.",
                field="replyTo",
            )
    added, approval_id = edits.comment(task, command.kind, command.body, command.reply_to)
    done = await steps.result(work, task, approval_id)
    return CommentResult(done.task, done.approval, records.comment_view(added, task.state.workspace_id))


@handler
async def add_artifact(command: AddArtifact, work: UnitOfWork) -> ArtifactResult:
    task = await steps.admitted(work, command)
    last = (
        await records.artifact_version(await work.batch.reader(), task.id, command.name) if task.state.artifacts else 0
    )
    added = ArtifactAdded(work.occasion.new_id("art"), command.name, command.media_type, command.content, last + 1)
    task.record(added)
    return ArtifactResult(await steps.settled(work, task), records.artifact_view(added, task.state.workspace_id))


def new_link(task: Task, kind: LinkKind, ref: str, title: str | None) -> LinkView:
    added = LinkAdded(task.occasion.new_id("lnk"), kind, ref, title)
    task.record(added)
    return records.link_view(added, task.state.workspace_id)


async def _find_link(
    work: UnitOfWork, task: Task, id: str | None, kind: LinkKind | None, ref: str | None
) -> tuple[int, LinkView] | None:
    return await records.find_link(await work.batch.reader(), task.id, id, kind, ref) if task.state.links else None


@handler
async def add_link(command: AddLink, work: UnitOfWork) -> LinkResult:
    task = await steps.admitted(work, command)
    found = await _find_link(work, task, None, command.kind, command.ref)
    link = found[1] if found else new_link(task, command.kind, command.ref, command.title)
    return LinkResult(await steps.settled(work, task), link)


@handler
async def remove_link(command: RemoveLink, work: UnitOfWork) -> TaskView:
    task = await steps.admitted(work, command, edits=True)
    if found := await _find_link(work, task, command.link_id, command.kind, command.ref):
        position, link = found
        task.record(LinkRemoved(link.id, link.kind, link.ref, position))
    elif command.link_id:
        raise not_found("link", command.link_id)
    return await steps.settled(work, task)


@handler
async def add_dependency(command: AddDependency, work: UnitOfWork) -> DependencyResult:
    other = await lookup.task(work, command.depends_on_id)
    task = await steps.admitted(work, command, edits=True)
    relations.depend(task, [other], work.actor.id)
    await graph.check_acyclic(work, [task.id])
    edge = next(each for each in task.state.dependencies if each.depends_on_id == other.id)
    return DependencyResult(await steps.settled(work, task), tasks.dependency_view(task.state, edge))


@handler
async def remove_dependency(command: RemoveDependency, work: UnitOfWork) -> TaskView:
    id = command.dependency_id or (await lookup.task(work, command.depends_on_id or "")).id
    task = await steps.admitted(work, command, edits=True)
    if edge := next((each for each in task.state.dependencies if id in (each.id, each.depends_on_id)), None):
        relations.undepend(task, edge)
    elif command.dependency_id:
        raise not_found("dependency", command.dependency_id)
    return await steps.settled(work, task)


@handler
async def add_label(command: AddLabel, work: UnitOfWork) -> TaskView:
    task = await steps.admitted(work, command, edits=True)
    await projects.ensure_labels(work, task.state.project_id, [command.label_id])
    edits.relabel(task, {*task.state.labels, command.label_id})
    return await steps.settled(work, task)


@handler
async def remove_label(command: RemoveLabel, work: UnitOfWork) -> TaskView:
    task = await steps.admitted(work, command, edits=True)
    edits.relabel(task, set(task.state.labels) - {command.label_id})
    return await steps.settled(work, task)
