"""Calls that stay open: streams and long polls. They end with their token, their caller or the server."""

import asyncio
import time
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from itertools import islice

from ..domain import instants
from ..domain.actor import Actor
from ..projections import log
from ..projections.log import Record
from .authentication import Authenticator
from .call import Call
from .clock import Clock

_WAKE_AT_ONCE = 32


class Wait:
    def __init__(self, call: Call, authenticator: Authenticator, clock: Clock) -> None:
        assert call.actor is not None
        self.actor: Actor = call.actor
        self.over = False
        """The caller has gone, or the server is stopping."""
        self._hang_up, self._authenticator, self._clock = call.hang_up, authenticator, clock
        self._loop = asyncio.get_running_loop()
        self._woken = False
        # The token may have ended between the request's check and now, which no event would tell.
        self._suspect = True
        self._watcher: asyncio.Future[object] | None = None
        self._sleeper: asyncio.Future[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._until = self._timer_at = 0.0

    def wake(self) -> None:
        self._woken = True
        self._rouse()

    def end(self, _: object = None) -> None:
        self.over = True
        self.wake()

    def suspect(self) -> None:
        self._suspect = True
        self.wake()

    def _rouse(self) -> None:
        if self._sleeper and not self._sleeper.done():
            self._sleeper.set_result(None)

    async def sleep(self, seconds: float) -> bool:
        """True if woken, now or since the last sleep; False if the time ran out."""
        ends = time.monotonic() + seconds
        await self.check_token()
        self._watch()
        while not self._woken and (now := time.monotonic()) < ends:
            self._until = ends
            if expires_at := self.actor.expires_at:
                # The board's clock may be set back meanwhile, so the token can outlast this, and the sleep goes on.
                self._until = min(ends, now + (instants.to_millis(expires_at) + 1 - self._clock.millis()) / 1000)
            # A busy stream sleeps between any two events, so a timer that is early enough is left running.
            if self._timer is None or self._until < self._timer_at:
                self._set_timer()
            self._sleeper = self._loop.create_future()
            await self._sleeper
            if not self._woken:
                await self.check_token()
        woken, self._woken = self._woken, False
        await self.check_token()
        return woken

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer_at = self._until
        self._timer = self._loop.call_later(self._until - time.monotonic(), self._on_timer)

    def _on_timer(self) -> None:
        self._timer = None
        if time.monotonic() < self._until:
            self._set_timer()
        else:
            self._rouse()

    def _watch(self) -> None:
        if self._hang_up and self._watcher is None:
            self._watcher = asyncio.ensure_future(self._hang_up())
            self._watcher.add_done_callback(self.end)

    async def pause(self) -> None:
        """Between two parts of a long answer: lets others run, and notices a caller that has gone."""
        self._watch()
        await asyncio.sleep(0)
        await self.check_token()

    async def check_token(self) -> None:
        actor = self.actor
        if self._suspect or (actor.expires_at and actor.expires_at <= self._clock.now()):
            self._suspect = False
            self.actor = await self._authenticator.again(actor.token_id, actor.id)

    def close(self) -> None:
        for pending in (self._watcher, self._timer):
            if pending:
                pending.cancel()


class Waits:
    def __init__(self, authenticator: Authenticator, clock: Clock) -> None:
        self._authenticator, self._clock = authenticator, clock
        self._on: dict[str, set[Wait]] = {}
        self._ended = False
        self._to_wake: dict[Wait, None] = {}

    @contextmanager
    def open(self, call: Call, subject: str = "") -> Generator[Wait]:
        """`subject` is the id of a task or a workspace whose events wake the wait."""
        wait = Wait(call, self._authenticator, self._clock)
        wait.over = self._ended
        self._on.setdefault(subject, set()).add(wait)
        try:
            yield wait
        finally:
            wait.close()
            self._on[subject].discard(wait)
            if not self._on[subject]:
                del self._on[subject]

    def notice(self, records: Sequence[Record]) -> None:
        if not self._on:
            return
        subjects = {subject for record in records for subject in (record.originator_id, record.workspace_id)}
        is_waking = bool(self._to_wake)
        for subject in subjects & self._on.keys():
            self._to_wake |= dict.fromkeys(self._on[subject])
        if not is_waking:
            self._wake_some()
        if changed := {record.originator_id for record in records if record.topic in log.CHANGED_ACCESS_TOPICS}:
            for wait in self._all():
                if wait.actor.id in changed or wait.actor.token_id in changed:
                    wait.suspect()

    def _wake_some(self) -> None:
        """A few at each turn of the event loop, so that requests and commits go on while many streams are served."""
        for wait in list(islice(self._to_wake, _WAKE_AT_ONCE)):
            del self._to_wake[wait]
            wait.wake()
        if self._to_wake:
            asyncio.get_running_loop().call_soon(self._wake_some)

    def end_all(self) -> None:
        self._ended = True
        for wait in self._all():
            wait.end()

    def _all(self) -> list[Wait]:
        return [wait for waits in self._on.values() for wait in waits]
