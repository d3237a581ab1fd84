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
_CHUNK_BYTES = 128 * limits.KIB


class Run(list[Published]):
    """Events in order. Without any it is a heartbeat."""

    position = 0
    """How far the log has been read, which may be past the last of these events."""


async def follow(
    db: Reader, follower: Follower, wait: Wait, selection: Selection, position: int
) -> AsyncGenerator[Run]:
    """Raises `Unauthorized` when the token ends."""
    beat_at = time.monotonic() + HEARTBEAT_SECONDS
    while not wait.over:
        if position >= follower.position:
            await wait.sleep(beat_at - time.monotonic())
        else:
            await wait.pause()
        run = Run()
        if (recent := follower.after(position, _CHUNK)) is None:
            until = follower.position
            records, more = await log.read(db, position, _CHUNK, selection, until, _CHUNK_BYTES)
            run, position = Run(map(Published, records)), records[-1].seq if more else until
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
            run.position = position
            yield run
