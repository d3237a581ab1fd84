"""A claim-next that waits: it tries, sleeps until it is handed some work, and tries again."""

import time

from .call import NOTHING, Answer
from .commands import claims
from .messages.claims import ClaimNext
from .reading import Reading
from .waiters import Waiter, Waiters
from .writer import Writer


async def claim_when_there_is_work(command: ClaimNext, reading: Reading, waiters: Waiters, writer: Writer) -> Answer:
    call, ends = reading.call, time.monotonic() + command.wait_seconds
    wish = await claims.wish_of(command, reading)
    with reading.waits.open(call) as wait:
        # It is listed before its first try, so that no work can come unseen between the two.
        waiter = call.waiter = Waiter(wait, wish, reading.presence.note(reading.actor, reading.millis))
        waiter.use.waits[waiter] = (wish, reading.millis + int(command.wait_seconds * 1000))
        waiters.add(waiter)
        try:
            while (answer := await writer.submit(command, call)) is NOTHING:
                actor = wait.actor
                waiters.rest(waiter)
                woken = not wait.over and await wait.sleep(ends - time.monotonic())
                waiters.busy(waiter)
                if wait.over:
                    break
                if not woken:
                    # An earlier try under the same key, whose caller had given up on it, may have claimed.
                    return await writer.submit(command, call) if call.idempotency_key else answer
                if wait.actor != actor:  # Its profile has changed, and with that its group.
                    waiters.remove(waiter)
                    waiters.add(waiter)
            return answer
        finally:
            waiter.served()
            waiters.remove(waiter)
