"""What all aggregates and events share, on top of the eventsourcing library."""

from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, cast

from eventsourcing.domain import BaseAggregate, CanMutateAggregate
from eventsourcing.utils import register_topic
from msgspec import UNSET, Struct
from msgspec.structs import asdict

from . import instants
from .actor import Actor
from .ids import Ids
from .instants import Instant

CHECKPOINT_EVERY = 200
EVENT_TYPES: dict[str, type["Event"]] = {}
AGGREGATE_TYPES: dict[type["State"], type["Aggregate[Any]"]] = {}


class State(Struct, kw_only=True, omit_defaults=True):
    """All that an aggregate knows. Its fields hold immutable values, so a shallow copy is a snapshot."""

    id: str
    workspace_id: str

    def copy(self) -> Self:
        return cast(Any, self).__copy__()

    def place(self) -> tuple[str | None, str | None]:
        """The project and the task that this aggregate's events are filed under."""
        return None, None


class Event(Struct, CanMutateAggregate[str], frozen=True, dict=True, rename="camel"):
    """A past fact. The struct's fields are the payload; `stamp` adds the envelope beside them."""

    TOPIC: ClassVar[str]
    checkpoint: ClassVar[State | None] = None
    """Every so many events of an aggregate carry a copy of the state that they led to. It is not in the payload."""

    if TYPE_CHECKING:

        @property
        def at(self) -> Instant: ...
        @property
        def actor(self) -> str | None: ...

    def __init_subclass__(cls) -> None:
        if topic := cls.__dict__.get("TOPIC"):
            register_topic(topic, cls)
            EVENT_TYPES[topic] = cls

    def stamp(self, originator_id: str, originator_version: int, at: Instant, actor: str | None) -> Self:
        cast(Any, self).__dict__.update(
            originator_id=originator_id,
            originator_version=originator_version,
            timestamp=at,
            at=at,
            actor=actor,
        )
        return self

    def assign_to(self, state: State) -> None:
        """Copy each field that is set to the state's field of the same name."""
        for name in self.__struct_fields__:
            if (value := getattr(self, name)) is not UNSET:
                setattr(state, name, value)


class Creation(Event, frozen=True):
    """The first event of an aggregate."""

    def initial(self, workspace_id: str) -> State:
        raise NotImplementedError

    def fields(self) -> dict[str, Any]:
        return asdict(self)


class Occasion(Struct):
    """One command's time, actor and source of ids, and the events that it has caused so far."""

    millis: int
    now: Instant
    actor: Actor | None
    ids: Ids
    random: Random
    journal: list[tuple["Aggregate[Any]", Event]] = []
    changed: dict[str, "Aggregate[Any]"] = {}

    def new_id(self, prefix: str) -> str:
        return self.ids.new(prefix, self.millis)

    def after(self, millis: int | None) -> Instant | None:
        return None if millis is None else instants.from_millis(self.millis + millis)


S = TypeVar("S", bound=State)


class Aggregate(BaseAggregate[str], Generic[S]):
    if TYPE_CHECKING:
        state: S
        occasion: Occasion

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        AGGREGATE_TYPES[cls.state_type()] = cls

    @classmethod
    def state_type(cls) -> type[S]:
        return cast(Any, cls).__orig_bases__[0].__args__[0]

    @classmethod
    def restore(cls, state: S, version: int) -> Self:
        """The aggregate as a snapshot has it. It changes `state` in place."""
        aggregate = object.__new__(cls)
        aggregate._id, aggregate._version, aggregate.state = state.id, version, state
        return aggregate

    @classmethod
    def create(cls, occasion: Occasion, workspace_id: str, id: str, event: Creation) -> Self:
        event.stamp(id, cls.INITIAL_VERSION, occasion.now, occasion.actor and occasion.actor.id)
        aggregate = cls.restore(cast(S, event.initial(workspace_id)), cls.INITIAL_VERSION)
        aggregate.occasion = occasion
        aggregate._journal(event)
        return aggregate

    @property
    def actor(self) -> Actor:
        assert self.occasion.actor is not None, "this rule is for callers, not for the board's own moves"
        return self.occasion.actor

    def record(self, event: Event) -> None:
        occasion = self.occasion
        event.stamp(self._id, self._version + 1, occasion.now, occasion.actor and occasion.actor.id)
        self.take(event)
        self._journal(event)

    def take(self, event: Event) -> None:
        event.mutate(self)
        if self._version % CHECKPOINT_EVERY == 0:
            cast(Any, event).__dict__["checkpoint"] = self.state.copy()

    def _journal(self, event: Event) -> None:
        self.occasion.journal.append((self, event))
        self.occasion.changed[self._id] = self


def replay(aggregate: Aggregate[Any] | None, event: Event, workspace_id: str) -> Aggregate[Any]:
    """The aggregate after one more stored event."""
    if isinstance(event, Creation):
        state = event.initial(workspace_id)
        return AGGREGATE_TYPES[type(state)].restore(state, event.originator_version)
    assert aggregate is not None, f"{event.TOPIC} comes before the creation of {event.originator_id}"
    aggregate.take(event)
    return aggregate
