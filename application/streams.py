"""One reader's way through the log: from the table while it is behind, then from the follower's tail."""

import time
from collections.abc import AsyncGenerator

from ..domain import limits
from ..projections import log
from ..projections.log import Selection
from ..projections.tables import Reader
from .follower import Follower, Published
from .waits import Wait

HEARTBEAT_SECONDS = 15
_CHUNK = 1_000
_CHUNK_BYTES = limits.MIB


async def follow(
    db: Reader, follower: Follower, wait: Wait, selection: Selection, position: int
) -> AsyncGenerator[list[Published]]:
    """Runs of events, in order. An empty run is a heartbeat. Raises `Unauthorized` when the token ends."""
    beat_at = time.monotonic() + HEARTBEAT_SECONDS
    while not wait.over:
        if position >= follower.position:
            await wait.sleep(beat_at - time.monotonic())
        run: list[Published] = []
        if (recent := follower.after(position, _CHUNK)) is None:
            until = follower.position
            records, more = await log.read(db, position, _CHUNK, selection, until, _CHUNK_BYTES)
            run, position = list(map(Published, records)), records[-1].seq if more else until
        else:
            room = _CHUNK_BYTES
            for each in recent:
                position = each.record.seq
                if selection.admits(each.record):
                    run.append(each)
                    if (room := room - len(each.record.payload)) < 0:
                        break
        await wait.check_token()
        if run or time.monotonic() >= beat_at:
            beat_at = time.monotonic() + HEARTBEAT_SECONDS
            yield run
