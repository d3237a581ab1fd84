"""Adding and deleting webhooks."""

import base64
import secrets
from urllib.parse import urlsplit

from msgspec.structs import astuple

from ...domain.catalogue import check_types
from ...domain.errors import Conflict
from ...domain.values import Scope
from ...domain.webhook import Webhook, WebhookCreated, WebhookDeleted
from ...projections import entries
from ...projections.views import MintedWebhook, WebhookView
from .. import deliveries, lookup
from ..deliveries import DELIVERIES, Delivery
from ..handlers import handler
from ..messages.webhooks import CreateWebhook, DeleteWebhook
from ..work import UnitOfWork

WEBHOOKS = 100


@handler
async def create_webhook(command: CreateWebhook, work: UnitOfWork) -> MintedWebhook:
    actor = work.actor
    actor.require(Scope.READ)
    project = await lookup.project(work, command.project_id) if command.project_id else None
    if project is None and actor.project_ids is not None:
        project = await lookup.only_project(work)
    check_types(command.types or (), "types")
    if len(await work.ids(entries.webhooks(actor.workspace_id))) >= WEBHOOKS:
        raise Conflict(f"A workspace has at most {WEBHOOKS} webhooks. Delete one first.", limit=WEBHOOKS)
    id, host = work.occasion.new_id("whk"), urlsplit(command.url).hostname or ""
    types = tuple(dict.fromkeys(command.types or ()))
    event = WebhookCreated(id, project and project.id, host, types, actor.token_id, actor.id)
    webhook = work.create(Webhook, actor.workspace_id, id, event).state
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    # It starts after its own event, which is this command's only one. Nothing can refuse from here on.
    delivery = Delivery(id, command.url, secret, work.batch.cache.seq + 1)
    work.batch.pending.writes.upsert(DELIVERIES, *astuple(delivery))
    return MintedWebhook(deliveries.view(webhook, delivery, 0), secret)


@handler
async def delete_webhook(command: DeleteWebhook, work: UnitOfWork) -> WebhookView:
    webhook = await work.get(Webhook, (await lookup.webhook(work, command.id)).id)
    delivery = (await deliveries.fetch(await work.batch.reader(), [webhook.id]))[webhook.id]
    webhook.record(WebhookDeleted(webhook.id))
    work.batch.pending.writes.delete(DELIVERIES, webhook.id)
    return deliveries.view(webhook.state, delivery, None)
