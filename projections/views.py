"""What the board answers with. The client imports this module, so it imports nothing of the server."""

from typing import Any, Generic, Literal, TypeVar

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType, field

from ..domain.instants import Instant
from ..domain.values import (
    ApprovalAction,
    ApprovalState,
    Authorization,
    BlockedReason,
    CommentKind,
    Completion,
    Content,
    ItemState,
    LinkKind,
    PlannedTask,
    PrincipalKind,
    Role,
    Scope,
    Settings,
    Status,
    Verdict,
    WaitingOn,
    WorkKind,
)

T = TypeVar("T")


class View(Struct, rename="camel"):
    pass


class Page(View, Generic[T]):
    items: list[T]
    next_cursor: str | None


class Items(View, Generic[T]):
    items: list[T]


class Entity(View):
    id: str
    workspace_id: str


class WorkspaceView(View):
    id: str
    name: str
    created_at: Instant


class PrincipalView(Entity):
    kind: PrincipalKind
    name: str
    owner: str | None
    disabled: bool
    created_at: Instant
    roles: tuple[Role, ...] | UnsetType = UNSET
    tools: tuple[str, ...] | UnsetType = UNSET
    max_concurrency: int | UnsetType | None = UNSET


class AgentView(PrincipalView, kw_only=True):
    load: int
    task_ids: list[str]
    online: bool
    waiting: bool
    last_seen_at: Instant | None


class TokenView(Entity):
    principal_id: str
    scopes: tuple[Scope, ...]
    project_ids: tuple[str, ...] | None
    created_at: Instant
    expires_at: Instant | None
    last_used_at: Instant | None
    revoked_at: Instant | None


class MintedToken(View):
    token: TokenView
    secret: str | None


class Founding(View):
    workspace: WorkspaceView
    principal: PrincipalView
    token: TokenView
    secret: str


class Me(View):
    principal: PrincipalView
    scopes: list[Scope]
    project_ids: tuple[str, ...] | None


class ProjectView(Entity):
    key: str
    name: str
    settings: Settings
    created_at: Instant


class LabelView(View):
    id: str
    project_id: str
    name: str


class LinkView(Entity):
    task_id: str
    kind: LinkKind
    ref: str
    title: str | None


class LeaseView(View):
    holder: str
    token: str
    expires_at: Instant | None


class TaskView(Entity):
    project_id: str
    number: int
    key: str
    title: str
    description: str
    status: Status
    status_message: str
    progress: str
    blocked_reason: BlockedReason | None
    accountable: str
    assignee: str | None
    lease: LeaseView | None
    parent_id: str | None
    roll_up: bool
    priority: int
    labels: tuple[str, ...]
    due_at: Instant | None
    not_before: Instant | None
    auto_assign: bool
    required_tools: tuple[str, ...]
    parallel_group: str | None
    completion_behavior: Completion
    max_depth: int
    max_agent_loops: int
    attempts: int
    agent_loop_count: int
    authorization: Authorization | None
    metadata: dict[str, Any]
    version: int
    created_by: str | None
    created_at: Instant
    updated_at: Instant
    links: list[LinkView] | UnsetType = UNSET
    waiting_on: list[WaitingOn] | UnsetType = UNSET


class DependencyView(Entity):
    task_id: str
    depends_on_id: str


class CommentView(Entity):
    task_id: str
    author: str | None
    body: str
    kind: CommentKind
    reply_to: str | None
    created_at: Instant


class ArtifactView(Entity):
    task_id: str
    author: str | None
    name: str
    media_type: str
    content: Content
    version: int
    created_at: Instant


class ReviewView(Entity):
    task_id: str
    reviewer_id: str | None
    action: Verdict
    comment: str
    loop_count: int
    created_at: Instant


class PlanView(Entity):
    task_id: str
    author: str | None
    summary: str
    items: tuple[PlannedTask, ...]
    approval_id: str | None
    created_at: Instant


class ApprovalView(Entity):
    task_id: str
    action: ApprovalAction
    source: Status = field(name="from")
    to: Status
    message: str
    task_version: int
    requested_by: str | None
    state: ApprovalState
    created_at: Instant
    decided_by: str | None
    decided_at: Instant | None
    comment: str | None


class QueueItemView(Entity):
    task_id: str
    kind: WorkKind
    state: ItemState
    agent_id: str | None
    lease_token: str | None
    queued_at: Instant
    expires_at: Instant | None


class InboxEntry(View):
    kind: str
    task_id: str
    approval_id: str | None
    summary: str
    since: Instant
    actions: tuple[str, ...]
    task_key: str
    task_title: str
    task_version: int


class WithTask(View):
    task: TaskView


class TaskResult(WithTask):
    approval: ApprovalView | None


class ClaimResult(TaskResult):
    item: QueueItemView | None
    brief: str


class CommentResult(TaskResult):
    comment: CommentView


class ReviewResult(TaskResult):
    review: ReviewView


class ArtifactResult(WithTask):
    artifact: ArtifactView


class LinkResult(WithTask):
    link: LinkView


class DependencyResult(WithTask):
    dependency: DependencyView


class Column(View):
    status: Status
    count: int
    items: list[TaskView]
    next_cursor: str | None


class BoardView(View):
    seq: int
    columns: list[Column]


class EventView(View):
    seq: int
    workspace_id: str
    project_id: str | None
    task_id: str | None
    type: str
    actor: str | None
    owner: str | None
    data: Raw
    at: Instant


class AuditHead(View):
    seq: int
    hash: str


class AuditLine(View, forbid_unknown_fields=True):
    """`data` comes last, and is the stored payload byte for byte."""

    seq: int
    workspace_id: str
    project_id: str | None
    task_id: str | None
    aggregate_id: str
    aggregate_version: int
    type: str
    actor: str | None
    owner: str | None
    at: Instant
    previous: str
    hash: str
    data: Raw


class WebhookView(Entity):
    url: str
    project_id: str | None
    types: tuple[str, ...] | None
    created_by: str
    created_at: Instant
    state: Literal["active", "failing", "stopped", "deleted"]
    cursor: int
    lag: int | None
    failures: int
    last_error: str | None


class MintedWebhook(View):
    webhook: WebhookView
    secret: str | None


class Change(View):
    field: str
    source: Any = msgspec.field(name="from")
    to: Any


class HistoryEntry(EventView):
    changes: list[Change]


class Moment(View):
    seq: int
    at: Instant


class Timeline(View):
    first: Moment | None
    last: Moment | None


class Figures(View, kw_only=True):
    done: int
    failed: int
    canceled: int
    rejections: int
    failed_attempts: int
    cycle_time: int | None
    """The mean of the milliseconds from a task's first start to `done`."""


class Totals(Figures, kw_only=True):
    created: int


class DayStats(Totals, kw_only=True):
    date: str


class AgentStats(Figures, kw_only=True):
    agent_id: str
    name: str


class StatsView(View):
    since: str
    totals: Totals
    days: list[DayStats]
    agents: list[AgentStats]


class Named(View):
    id: str
    kind: PrincipalKind
    name: str
    disabled: bool


class ErrorView(View):
    code: str
    message: str
    details: dict[str, Any]


class ErrorBody(View):
    error: ErrorView


def task_version(result: object) -> int | None:
    """The version of the task that a result holds, for its ETag."""
    task = result.task if isinstance(result, WithTask) else result
    return task.version if isinstance(task, TaskView) else None
