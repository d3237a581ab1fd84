"""The current state of every aggregate, so that loading one costs the same however long its history is."""

from collections.abc import Collection
from typing import Any, TypeVar

import msgspec

from ..domain.aggregate import AGGREGATE_TYPES, State
from ..domain.approval import ApprovalRecord
from ..domain.principal import PrincipalState
from ..domain.project import LabelState, ProjectState
from ..domain.queue_item import QueueItemState
from ..domain.task.aggregate import Task
from ..domain.token import TokenState
from ..domain.webhook import WebhookState
from ..domain.workspace import WorkspaceState
from .tables import Reader, Table

S = TypeVar("S", bound=State)

SNAPSHOTS = Table("snapshots", {"id": str, "topic": str, "version": int, "state": bytes}, key=("id",))

_STATES = (
    ApprovalRecord,
    LabelState,
    PrincipalState,
    ProjectState,
    QueueItemState,
    Task.state_type(),
    TokenState,
    WebhookState,
    WorkspaceState,
)
TOPICS: dict[type[State], str] = {state: getattr(AGGREGATE_TYPES[state], "TOPIC", "") for state in _STATES}
_DECODERS: dict[str, msgspec.json.Decoder[Any]] = {TOPICS[state]: msgspec.json.Decoder(state) for state in _STATES}


def decode(topic: str, state: bytes) -> Any:
    return _DECODERS[topic].decode(state)


async def fetch(db: Reader, ids: Collection[str], table: Table = SNAPSHOTS) -> list[tuple[State, int, int]]:
    """The state, version and stored size of each of these aggregates that exists."""
    rows = await db.fetch(f"SELECT topic, version, state FROM {table.name} WHERE id = ANY($1)", list(ids))
    return [(decode(topic, state), version, len(state)) for topic, version, state in rows]


async def states(db: Reader, kind: type[S], ids: Collection[str]) -> dict[str, S]:
    found = await fetch(db, ids) if ids else ()
    return {state.id: state for state, _, _ in found if isinstance(state, kind)}


async def state(db: Reader, kind: type[S], id: str) -> S | None:
    return (await states(db, kind, (id,))).get(id)


async def size(db: Reader, ids: Collection[str]) -> int:
    sql = "SELECT coalesce(sum(length(state)), 0) FROM snapshots WHERE id = ANY($1)"
    return (await db.fetch(sql, list(ids)))[0][0]
