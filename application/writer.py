"""The one writer of a process. It runs the waiting commands in one transaction, and answers after the commit."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Hashable, Sequence
from typing import Any

import structlog

from ..domain import limits
from ..domain.aggregate import State
from ..domain.errors import Refusal, Unavailable
from ..projections.log import Record
from . import execution, schema
from .backlog import Backlog
from .batch import Batch
from .cache import Cache
from .call import Answer, Call
from .clock import Clock
from .execution import Submission
from .jobs import Chore, Job, Outbox
from .messages.base import Command, TaskCommand
from .ports import Store, StoreDown, StoreUnusable
from .timers import Timers
from .work import Surroundings

BACKLOG_LIMIT = 10_000
CROWDED = 1_000
BATCH_LIMIT = 2_000
_BATCH_EVENTS = 5_000
_BATCH_CPU_SECONDS = 0.25
_BATCH_BYTES = 64 * limits.MIB

Publish = Callable[[Sequence[Record], Collection[State]], None]

_log = structlog.get_logger()


class Writer:
    def __init__(self, store: Store, clock: Clock, around: Surroundings, publish: Publish) -> None:
        self._store, self._clock, self._around, self._publish = store, clock, around, publish
        self._cache = Cache()
        self._backlog: Backlog[Job] = Backlog()
        self._wake = asyncio.Event()
        self._closing = False
        self.timers = Timers(around)
        self.outbox = Outbox()

    @property
    def queued(self) -> int:
        return len(self._backlog)

    def submit(self, command: Command[Any], call: Call) -> Awaitable[Answer]:
        lane = (call.actor and call.actor.token_id, isinstance(command, TaskCommand) and bool(command.lease_token))
        if not self._backlog.has_room(lane, BACKLOG_LIMIT, CROWDED):
            raise Unavailable("The board has more writes waiting than it can take. Retry shortly.")
        return self._enqueue(Submission(command, call), lane)

    def chore(self, chore: Chore) -> Awaitable[Answer]:
        return self._enqueue(chore)

    async def tick(self) -> None:
        """Fire the timers that are due, as every batch does first."""

        async def nothing(_: Batch) -> None: ...

        await self.chore(nothing)

    def _enqueue(self, work: Submission | Chore, lane: Hashable = None) -> "asyncio.Future[Answer]":
        if self._closing:
            raise Unavailable("The board is stopping. Retry shortly.")
        done: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._backlog.add(Job(work, done, None, lane))
        self._wake.set()
        return done

    def close(self) -> None:
        """Take no more commands. `run` returns once the accepted ones are answered."""
        self._closing = True
        self._wake.set()

    async def run(self) -> None:
        while self._backlog or not self._closing:
            if self._backlog:
                seq = self._cache.seq
                await self._settle(self._backlog.take(BATCH_LIMIT))
                if self._cache.seq <= seq:
                    await asyncio.sleep(0)  # With nothing to commit, nothing may have let the event loop run.
            else:
                self.outbox.send()
                self._wake.clear()
                await self._wake.wait()
        self.outbox.send()

    async def _settle(self, jobs: list[Job], *, alone: bool = False) -> None:
        try:
            batch = await self._commit(jobs, with_timers=not alone)
        except (StoreDown, StoreUnusable) as error:
            self._cache.clear()
            _log.error("write failed", cause=error.cause if isinstance(error, StoreDown) else str(error))
            for job in jobs:
                job.outcome = StoreDown(error.cause) if isinstance(error, StoreDown) else Unavailable(str(error))
        except Exception as error:
            # A fault in one command must not fail its neighbours: it was rolled back, so try each alone.
            self._cache.clear()
            if not alone:
                for job in jobs:
                    await self._settle([job], alone=True)
                return
            jobs[0].outcome = error
            if jobs[0].timer_id:
                self.timers.set_aside(jobs[0].timer_id, self._clock.millis(), error)
        else:
            self._cache.trim()
            try:
                self._publish(batch.records, batch.states.values())
            except Exception:
                _log.exception("a committed batch was not passed on")  # Its callers are still owed their answers.
        self.outbox.hold(jobs)

    async def _commit(self, jobs: list[Job], *, with_timers: bool) -> Batch:
        async with self._store.write() as tx:
            seq, millis, rebuilds = await schema.check_head(tx, self._store, self._clock)
            await self._cache.catch_up(tx, seq, rebuilds)
            batch = Batch(tx, self._cache, millis)
            if with_timers:
                jobs[:0] = [Job(self.timers.chore(id), None, id) for id in await self.timers.due(batch)]
            submissions = [job.work for job in jobs if isinstance(job.work, Submission)]
            answered = await execution.prepare(batch, submissions)
            started, enough = time.monotonic(), time.thread_time() + _BATCH_CPU_SECONDS
            for at, job in enumerate(jobs):
                is_full = len(batch.records) > _BATCH_EVENTS or self._cache.new_bytes > _BATCH_BYTES
                # The wall clock first, as it costs no system call.
                is_long = time.monotonic() - started > _BATCH_CPU_SECONDS and time.thread_time() > enough
                if at and (is_full or is_long):
                    self._backlog.put_back(each for each in jobs[at:] if each.done)
                    del jobs[at:]
                    break
                if not isinstance(job.work, Submission):
                    await job.work(batch)
                    continue
                try:
                    job.outcome = await execution.execute(batch, self._around, job.work, answered)
                except StoreDown:
                    raise
                except Refusal as refusal:
                    job.outcome = refusal
            self.outbox.send()
            await batch.reader()
        return batch
