"""One reader's way through the log: from the table while it is behind, then from the follower's tail."""

import time
from collections.abc import AsyncGenerator

from ..projections import log
from ..projections.log import Selection
from ..projections.tables import Reader
from .follower import Follower
from .tail import RUN_BYTES, RUN_EVENTS, Published, Run
from .waits import Wait

HEARTBEAT_SECONDS = 15
_MORE_EVENTS = 16


async def follow(
    db: Reader, follower: Follower, wait: Wait, selection: Selection, position: int
) -> AsyncGenerator[Run]:
    """Raises `Unauthorized` when the token ends."""
    beat_at, limit = time.monotonic() + HEARTBEAT_SECONDS, RUN_EVENTS
    while not wait.over:
        if position >= follower.position:
            await wait.sleep(beat_at - time.monotonic())
        else:
            await wait.pause()
        if follower.tail.has_all_after(position):
            run = follower.tail.after(position, selection)
        else:
            until = follower.position
            records, more = await log.read(db, position, limit, selection, until, RUN_BYTES)
            # Rows past the limit of bytes are read in vain, so ask for about as many as fitted.
            limit = min(RUN_EVENTS, len(records) * 9 // 8 + _MORE_EVENTS)
            run = Run(map(Published, records))
            run.position = records[-1].seq if more else until
        position = run.position
        await wait.check_token()
        if run or time.monotonic() >= beat_at:
            beat_at = time.monotonic() + HEARTBEAT_SECONDS
            yield run
