"""A subscription to the log. Its URL and secret are not here, as the log is no place for either."""

from .aggregate import Aggregate, Creation, Event, State
from .instants import Instant


class WebhookState(State, kw_only=True):
    project_id: str | None
    host: str
    types: tuple[str, ...]
    token_id: str
    created_by: str
    created_at: Instant
    deleted: bool = False

    def place(self) -> tuple[str | None, None]:
        return self.project_id, None


class WebhookCreated(Creation, frozen=True):
    TOPIC = "webhook_created"
    id: str
    project_id: str | None
    host: str
    types: tuple[str, ...]
    token_id: str
    created_by: str

    def initial(self, workspace_id: str) -> WebhookState:
        return WebhookState(workspace_id=workspace_id, created_at=self.at, **self.fields())


class WebhookDeleted(Event, frozen=True):
    TOPIC = "webhook_deleted"
    id: str

    def apply(self, aggregate: "Webhook") -> None:
        aggregate.state.deleted = True


class Webhook(Aggregate[WebhookState]):
    TOPIC = "webhook"
