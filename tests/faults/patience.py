"""Every wait of the harness has an end."""

import asyncio
import inspect
import time

SECONDS = 90


async def until(check, what, seconds=SECONDS):
    """Returns the first true result of `check`, which may be a coroutine function."""
    deadline = time.monotonic() + seconds
    while True:
        result = check()
        if result := await result if inspect.isawaitable(result) else result:
            return result
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s in vain until {what}.")
        await asyncio.sleep(0.01)
