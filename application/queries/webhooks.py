"""Webhooks, and how far behind each is."""

from ...domain.errors import Unauthorized
from ...domain.webhook import WebhookState
from ...projections import entries, log
from ...projections.listings import Search
from ...projections.tables import Reader
from ...projections.views import Page, WebhookView
from .. import deliveries
from ..authentication import actor_now
from ..deliveries import Delivery
from ..handlers import handler
from ..messages.webhooks import ListWebhooks
from ..reading import Reading

COUNTED_LAG = 10_000


async def lag(db: Reader, webhook: WebhookState, delivery: Delivery, now: str) -> int | None:
    """The events still to deliver; None if the webhook has stopped with its creator's token."""
    try:
        creator = await actor_now(db, webhook.token_id, webhook.created_by, now)
    except Unauthorized:
        return None
    return await log.count(db, delivery.position, deliveries.selection(webhook, creator), COUNTED_LAG)


@handler
async def list_webhooks(query: ListWebhooks, reading: Reading) -> Page[WebhookView]:
    search = Search([entries.webhooks(reading.actor.workspace_id)], reading.actor.project_ids)
    webhooks, cursor = await reading.states(search, query)
    found = await deliveries.fetch(reading.db, [webhook.id for webhook in webhooks])
    views = [
        deliveries.view(webhook, found[webhook.id], await lag(reading.db, webhook, found[webhook.id], reading.now))
        for webhook in webhooks
        if webhook.id in found
    ]
    return Page(views, cursor)
