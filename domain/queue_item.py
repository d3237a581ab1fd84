"""Routed work: one task's need for a worker, a planner or a reviewer."""

from typing import ClassVar

from .aggregate import Aggregate, Creation, Event, State
from .demand import Demand, Opening
from .instants import Instant
from .values import ItemState

OFFER_MS = 30_000
REWORK_OFFER_MS = 120_000
UNTAKEN_MS = 15 * 60_000
OPEN_STATES = frozenset({ItemState.QUEUED, ItemState.CLAIMED, ItemState.PROCESSING})


class QueueItemState(State, kw_only=True):
    project_id: str
    task_id: str
    demand: Demand
    queued_at: Instant
    expires_at: Instant | None
    state: ItemState = ItemState.QUEUED
    agent_id: str | None = None
    lease_token: str | None = None
    offer_ends_at: Instant | None = None
    passed: tuple[str, ...] = ()
    """Agents that get no offer of it: they let one lapse, or have just lost or given up the task."""
    fallback: bool = False
    for_holder: bool = False

    def place(self) -> tuple[str, str]:
        return self.project_id, self.task_id

    def opening(self) -> Opening | None:
        if self.state is not ItemState.QUEUED:
            return None
        only_for = self.agent_id or self.demand.reserved_for
        return Opening(
            self.id,
            self.workspace_id,
            self.project_id,
            self.task_id,
            self.demand,
            only_for,
            self.fallback or self.for_holder,
        )

    def deadline(self) -> Instant | None:
        if self.state is not ItemState.QUEUED:
            return None
        return min(filter(None, (self.offer_ends_at, self.expires_at)), default=None)


class ItemQueued(Creation, frozen=True):
    TOPIC = "queue_item_queued"
    id: str
    project_id: str
    task_id: str
    demand: Demand
    expires_at: Instant | None
    passed: tuple[str, ...]

    def initial(self, workspace_id: str) -> QueueItemState:
        return QueueItemState(workspace_id=workspace_id, queued_at=self.at, **self.fields())


class ItemEvent(Event, frozen=True):
    id: str


class ItemRevised(ItemEvent, frozen=True):
    TOPIC = "queue_item_revised"
    demand: Demand

    def apply(self, aggregate: "QueueItem") -> None:
        aggregate.state.demand = self.demand


class ItemOffered(ItemEvent, frozen=True):
    TOPIC = "queue_item_offered"
    agent_id: str
    reason: str
    offer_ends_at: Instant | None
    for_holder: bool

    def apply(self, aggregate: "QueueItem") -> None:
        item = aggregate.state
        item.agent_id, item.offer_ends_at, item.for_holder = self.agent_id, self.offer_ends_at, self.for_holder


class ItemOfferEnded(ItemEvent, frozen=True):
    TOPIC = "queue_item_offer_ended"
    agent_id: str
    lapsed: bool

    def apply(self, aggregate: "QueueItem") -> None:
        item = aggregate.state
        item.agent_id, item.offer_ends_at, item.fallback, item.for_holder = None, None, False, False
        item.passed += (self.agent_id,) if self.lapsed else ()


class ItemFellBack(ItemEvent, frozen=True):
    TOPIC = "queue_item_fell_back"
    agent_id: str
    expires_at: Instant | None

    def apply(self, aggregate: "QueueItem") -> None:
        self.assign_to(aggregate.state)
        aggregate.state.fallback, aggregate.state.offer_ends_at = True, None


class ItemClaimed(ItemEvent, frozen=True):
    TOPIC = "queue_item_claimed"
    agent_id: str
    lease_token: str

    def apply(self, aggregate: "QueueItem") -> None:
        self.assign_to(aggregate.state)
        item = aggregate.state
        item.state, item.offer_ends_at, item.expires_at = ItemState.CLAIMED, None, None


class ItemRequeued(ItemEvent, frozen=True):
    TOPIC = "queue_item_requeued"
    expires_at: Instant | None

    def apply(self, aggregate: "QueueItem") -> None:
        item = aggregate.state
        item.passed = (item.agent_id,) if item.agent_id else ()
        item.state, item.queued_at, item.expires_at = ItemState.QUEUED, self.at, self.expires_at
        item.agent_id, item.lease_token, item.fallback = None, None, False


class ItemAdvanced(ItemEvent, frozen=True):
    STATE: ClassVar[ItemState]

    def apply(self, aggregate: "QueueItem") -> None:
        aggregate.state.state, aggregate.state.expires_at = self.STATE, None


class ItemStarted(ItemAdvanced, frozen=True):
    TOPIC, STATE = "queue_item_started", ItemState.PROCESSING


class ItemCompleted(ItemAdvanced, frozen=True):
    TOPIC, STATE = "queue_item_completed", ItemState.COMPLETED


class ItemFailed(ItemAdvanced, frozen=True):
    TOPIC, STATE = "queue_item_failed", ItemState.FAILED


class ItemCanceled(ItemAdvanced, frozen=True):
    TOPIC, STATE = "queue_item_canceled", ItemState.CANCELED


class QueueItem(Aggregate[QueueItemState]):
    TOPIC = "queue_item"

    def offer(self, agent_id: str, reason: str, millis: int | None, *, for_holder: bool = False) -> None:
        self.record(ItemOffered(self.id, agent_id, reason, self.occasion.after(millis), for_holder))

    def end_offer(self, *, lapsed: bool = False) -> None:
        if self.state.agent_id:
            self.record(ItemOfferEnded(self.id, self.state.agent_id, lapsed))

    def revise(self, demand: Demand) -> bool:
        """Follow an edit of the task. True if the item must be routed again."""
        old = self.state.demand
        if demand != old:
            self.record(ItemRevised(self.id, demand))
        if (demand.tools, demand.reserved_for) == (old.tools, old.reserved_for):
            return False
        self.end_offer()
        return True

    def fall_back(self, agent_id: str | None, ttl: int | None) -> bool:
        """The queue's TTL has run out. False if there is nobody left to try."""
        if agent_id is None or self.state.fallback or agent_id in self.state.demand.excluded:
            self.record(ItemFailed(self.id))
            return False
        self.record(ItemFellBack(self.id, agent_id, self.occasion.after(ttl)))
        return True

    def start(self) -> None:
        if self.state.state is ItemState.CLAIMED:
            self.record(ItemStarted(self.id))
