"""What the writer is given to do, and how its outcome gets back."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable

from msgspec import Struct, field

from ..domain.errors import Refusal
from .batch import Batch
from .call import NOTHING, Answer
from .execution import Submission
from .ports import Meter

Chore = Callable[[Batch], Awaitable[None]]
"""Work under the write lock that is not a command."""

_HOLD_SECONDS = 0.005


class Job(Struct):
    work: Submission | Chore
    done: "asyncio.Future[Answer] | None"
    timer_id: str | None = None
    lane: Hashable = None
    outcome: Answer | Exception = NOTHING
    arrived: float = field(default_factory=time.monotonic)


class Outbox:
    """Jobs that have their outcome. Sending answers takes time, best spent while the next batch is being stored."""

    def __init__(self) -> None:
        self.meter: Meter | None = None
        self._jobs: list[Job] = []
        self._timer: asyncio.TimerHandle | None = None

    def hold(self, jobs: list[Job]) -> None:
        """Until `send`, but only for a moment: the next batch may have to wait for the lock."""
        self.send()
        self._jobs = jobs
        self._timer = asyncio.get_running_loop().call_later(_HOLD_SECONDS, self.send)

    def send(self) -> None:
        if self._timer is None:
            return
        self._timer.cancel()
        jobs, self._jobs, self._timer = self._jobs, [], None
        if self.meter:
            _measure(self.meter, jobs)
        for job in jobs:
            if job.done and not job.done.cancelled():
                if isinstance(job.outcome, Exception):
                    job.done.set_exception(job.outcome)
                else:
                    job.done.set_result(job.outcome)


def _measure(meter: Meter, jobs: list[Job]) -> None:
    now, size = time.monotonic(), 0
    for job in jobs:
        if isinstance(job.work, Submission):
            size += 1
            outcome = "ok" if isinstance(job.outcome, Answer) else getattr(job.outcome, "code", Refusal.code)
            meter.command(type(job.work.command).__name__, outcome, now - job.arrived)
    if size:
        meter.batch(size)
