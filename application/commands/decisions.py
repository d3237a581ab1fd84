"""Approvals and reviews."""

from ...domain.approval import Approval
from ...domain.task import decisions, fence, finishing
from ...domain.task.aggregate import Task
from ...domain.task.events import ReviewAdded
from ...domain.task.fence import Version
from ...domain.values import BlockedReason, Scope, Verdict
from ...projections import records
from ...projections.views import ReviewResult, TaskResult
from .. import lookup
from ..handlers import handler
from ..messages.decisions import DecideApproval, ReviewTask
from ..work import UnitOfWork
from . import plans, steps, tasks


@handler
async def decide_approval(command: DecideApproval, work: UnitOfWork) -> TaskResult:
    work.actor.require_human("decide an approval")
    approval = await work.get(Approval, (await lookup.approval(work, command.id)).id)
    task = await work.get(Task, approval.state.task_id)
    fence.admit(task, command.lease_token, work.call.expected_version, Version.ALWAYS)
    approved, comment = command.decision == "approved", command.comment or ""
    approval.decide(approved, command.comment)
    request = next(each for each in task.state.requests if each.approval_id == approval.id)
    if decisions.is_review(request):
        await _judge(work, task, Verdict.APPROVE if approved else Verdict.REJECT, comment)
    elif approved:
        await tasks.prepare_to_reopen(work, task)
        decisions.grant(task, request)
        await tasks.cancel_below(work, task)
    else:
        decisions.refuse(task, request, comment)
    return await steps.result(work, task, approval.id)


@handler
async def review_task(command: ReviewTask, work: UnitOfWork) -> ReviewResult:
    actor = work.actor
    actor.require(Scope.WRITE if actor.is_agent else Scope.APPROVE)
    task = await steps.admitted(work, command, Version.UNLESS_HOLDER)
    finishing.check_reviewer(task)
    request = next(filter(decisions.is_review, task.state.requests), None)
    decided = None
    if request and (not actor.is_agent or task.state.blocked_reason is BlockedReason.PLAN):
        decided = request.approval_id
        (await work.get(Approval, decided)).decide(command.action is Verdict.APPROVE, command.comment)
    review, pending = await _judge(work, task, command.action, command.comment or "")
    done = await steps.result(work, task, decided or pending)
    return ReviewResult(done.task, done.approval, records.review_view(review, task.state.workspace_id))


async def _judge(work: UnitOfWork, task: Task, verdict: Verdict, comment: str) -> tuple[ReviewAdded, str | None]:
    """Record a verdict on the work or the plan and act on it. Returns it and the approval still needed."""
    review = finishing.add_review(task, verdict, comment)
    if verdict is Verdict.REJECT:
        finishing.send_back(task, comment)
    elif task.state.blocked_reason is BlockedReason.PLAN:
        await plans.adopt(work, task)
    else:
        return review, finishing.accept_work(task)
    return review, None
