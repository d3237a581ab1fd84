"""Events to stored bytes and back."""

from typing import Any, cast

import msgspec
from eventsourcing.domain import DomainEventProtocol
from eventsourcing.persistence import Mapper, Notification, StoredEvent, Transcoder
from eventsourcing.utils import resolve_topic

from ..domain.aggregate import Event
from ..projections.log import Record

_VERSION = "classVersion"


class JsonTranscoder(Transcoder):
    def encode(self, obj: Any) -> bytes:
        return msgspec.json.encode(obj)

    def decode(self, data: bytes) -> Any:
        return msgspec.json.decode(data)


class EventMapper(Mapper[str]):
    """Decodes by the event's own type, where the stock mapper would leave enums and values as plain JSON.

    Upcasting follows the library: a changed event class sets `class_version` and has a static
    `upcast_v1_v2(payload)` for each step, which edits the stored payload's dict in place.
    """

    def to_stored_event(self, domain_event: DomainEventProtocol[str]) -> StoredEvent:
        event = cast(Event, domain_event)
        version: int = getattr(event, "class_version", 1)
        payload = event if version == 1 else {**msgspec.to_builtins(event), _VERSION: version}
        return StoredEvent(event.originator_id, event.originator_version, event.TOPIC, self.transcoder.encode(payload))

    def to_domain_event(self, stored_event: StoredEvent) -> Any:
        kind: type[Event] = resolve_topic(stored_event.topic)
        version: int = getattr(kind, "class_version", 1)
        if version == 1:
            return msgspec.json.decode(stored_event.state, type=kind)
        payload = self.transcoder.decode(stored_event.state)
        for old in range(payload.pop(_VERSION, 1), version):
            getattr(kind, f"upcast_v{old}_v{old + 1}")(payload)
        return msgspec.convert(payload, kind)


MAPPER = EventMapper(JsonTranscoder())


def payload_of(event: Event) -> bytes:
    return MAPPER.to_stored_event(cast(Any, event)).state


def event_of(record: Record) -> Event:
    stored = Notification(record.originator_id, record.originator_version, record.topic, record.payload, record.seq)
    event: Event = MAPPER.to_domain_event(stored)
    return event.stamp(record.originator_id, record.originator_version, record.at, record.actor)
