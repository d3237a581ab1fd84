"""How full things are right now, over all workspaces, for the operator's metrics."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..domain import instants
from ..domain.webhook import WebhookState
from ..projections import entries, listings, snapshots, tasks
from ..projections.listings import WHOLE
from . import deliveries
from .queries import webhooks

if TYPE_CHECKING:
    from .board import Board


@dataclass
class Levels:
    tasks: dict[str, int]
    leases: int
    inbox_age_seconds: float
    streams: int
    waiters: int
    queued_commands: int
    position: int
    webhook_lag: dict[str, int]


async def measure(board: "Board") -> Levels:
    db, millis = board.store, board.clock.millis()
    oldest = millis
    for _, workspace_id in await listings.first(db, entries.WORKSPACES, WHOLE):
        for position, _ in await listings.first(db, entries.inbox(workspace_id), 1):
            oldest = min(oldest, instants.to_millis(position.split()[0]))
    sent = await deliveries.fetch(db)
    lags = {
        id: await webhooks.lag(db, webhook, sent[id], board.clock.now())
        for id, webhook in (await snapshots.states(db, WebhookState, sent)).items()
    }
    return Levels(
        await tasks.all_counts(db),
        sum([await listings.count_family(db, family("")) for family in (entries.running, entries.paused)]),
        (millis - oldest) / 1000,
        board.open_streams,
        len(board.waiters),
        board.writer.queued,
        board.follower.position,
        {id: lag for id, lag in lags.items() if lag is not None},
    )
