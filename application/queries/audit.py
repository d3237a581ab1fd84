"""A workspace's whole log, with its hashes."""

from collections.abc import AsyncGenerator

from ...domain.errors import Unavailable
from ...projections import log
from ...projections.log import Selection
from ...projections.views import AuditHead
from .. import chain
from ..handlers import handler
from ..messages.audit import ExportAuditLog, GetAuditHead
from ..reading import Reading
from . import events


@handler
async def get_audit_head(query: GetAuditHead, reading: Reading) -> AuditHead:
    reading.actor.require_all_projects("audit the log")
    return AuditHead(*await log.last_of(reading.db, reading.actor.workspace_id) or (0, chain.GENESIS))


async def export(query: ExportAuditLog, reading: Reading) -> AsyncGenerator[bytes]:
    """Awaiting this refuses what must be refused; the lines follow, up to the head as it is now."""
    head = await get_audit_head(GetAuditHead(), reading)
    before = await log.last_of(reading.db, reading.actor.workspace_id, await events.position(reading, query.after))

    async def lines(previous: str) -> AsyncGenerator[bytes]:
        with reading.waits.open(reading.call) as wait:
            async for records in log.runs(reading.db, query.after, Selection.of(reading.actor), head.seq):
                await wait.pause()
                if wait.over:
                    raise Unavailable("The board is stopping. Retry shortly.")
                yield chain.lines_of(records, previous)
                previous = records[-1].hash

    return lines(before[1] if before else chain.GENESIS)
