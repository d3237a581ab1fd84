"""What a person needs in order to decide on a task. The inbox and the task's page both show it."""

from dataclasses import dataclass

from ....application.messages.attachments import ListComments
from ....application.messages.decisions import ListApprovals, ListPlans
from ....domain.values import ApprovalAction, CommentKind, Status, Wait
from ....projections.views import ApprovalView, CommentView, PlanView, TaskView
from .. import graph
from ..graph import Drawing
from ..visit import Visit

_RECENT_COMMENTS = 100
_DRAWN_STEPS = 60
"""A larger plan reads better as a list, and its edges could number half a million."""


@dataclass
class Matter:
    approvals: list[ApprovalView]
    lost: list[TaskView]
    """Dependencies that failed or were canceled."""
    question: CommentView | None = None
    plan: PlanView | None = None
    drawing: Drawing[int] | None = None


async def matter(visit: Visit, task: TaskView) -> Matter:
    """`task` comes with its `waitingOn`."""
    awaited = [wait.task_id for wait in task.waiting_on or () if wait.reason is Wait.DEPENDENCY]
    await visit.mention([task.parent_id, *(wait.task_id for wait in task.waiting_on or ())])
    others = [visit.tasks[id] for id in awaited if id in visit.tasks]
    found = Matter(
        (await visit.ask(ListApprovals, task=task.id, state="pending")).items,
        [other for other in others if other.status in (Status.FAILED, Status.CANCELED)],
    )
    if task.status is Status.INPUT_REQUIRED:
        comments = (await visit.ask(ListComments, id=task.id, limit=_RECENT_COMMENTS, newestFirst=True)).items
        answered = {each.reply_to for each in comments if each.kind is CommentKind.ANSWER}
        questions = (each for each in comments if each.kind is CommentKind.QUESTION and each.id not in answered)
        found.question = next(questions, None)
    if any(approval.action is ApprovalAction.PLAN for approval in found.approvals):
        found.plan = (await visit.ask(ListPlans, id=task.id, limit=1, newestFirst=True)).items[0]
        if 0 < len(found.plan.items) <= _DRAWN_STEPS:
            found.drawing = graph.draw({at: item.depends_on for at, item in enumerate(found.plan.items)})
    return found
