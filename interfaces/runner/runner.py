"""Waits for work, and gives each claim to a job."""

import asyncio
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

from msgspec.structs import replace

from ...domain.errors import Forbidden
from ...domain.values import ROLE_FOR
from ...projections.views import ClaimResult, Me
from ..client import BoardError, Claim, ClaimNext, Client, GetMe, GetProject, ListProjects, PrincipalKind, Role, Scope
from ..client.claim import ask
from . import environment, process
from .job import Job, Setup
from .report import wait_at_gate
from .worktrees import Worktrees

_WAIT_SECONDS = 30
_PAUSE_SECONDS = 0.2
_QUIET_SECONDS = 60
_SCOPES = (Scope.READ, Scope.WRITE, Scope.CLAIM)


@dataclass(frozen=True)
class Options:
    command: Sequence[str]
    project: str | None
    roles: Sequence[Role]
    """None given means all of the agent's."""
    concurrency: int
    lease: float
    timeout: float | None
    once: bool
    worktree: bool


async def run(client: Client, secret: str, options: Options, say: Callable[[str], None]) -> None:
    """Until it is cancelled, which stops the commands and releases their tasks."""
    command = process.locate(options.command)
    worktrees = await Worktrees.here() if options.worktree else None
    me = await client.send(GetMe())
    roles = _roles(me, options.roles)
    project = await client.send(GetProject(id=options.project)) if options.project else None
    # A board that has answered once is waited for.
    client.patience, client.on_retry = math.inf, _now_and_then(say)
    variables = environment.for_commands(os.environ, client.url, secret)
    wish = ClaimNext(
        project_id=project and project.id,
        kinds=[kind for kind, role in ROLE_FOR.items() if role in roles],
        lease_ttl=math.ceil(options.lease * 1000),
        wait_seconds=_WAIT_SECONDS,
    )
    slots = _Slots(Setup(client, secret, command, variables, options.timeout, worktrees, say), wish)
    say(f"{me.principal.name} waits for work as {' and '.join(roles)}")
    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(1 if options.once else options.concurrency):
                group.create_task(slots.serve(once=options.once))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


def _now_and_then(say: Callable[[str], None]) -> Callable[[BoardError], None]:
    quiet_until = 0.0

    def tell(failure: BoardError) -> None:
        nonlocal quiet_until
        if time.monotonic() >= quiet_until:
            quiet_until = time.monotonic() + _QUIET_SECONDS
            say(f"waiting for the board. {failure.message}")

    return tell


def _roles(me: Me, wanted: Sequence[Role]) -> Sequence[Role]:
    name, roles = me.principal.name, me.principal.roles or ()
    if me.principal.kind is not PrincipalKind.AGENT:
        raise Forbidden(
            f'The command is given this token, and it is that of the human "{name}". Use an agent\'s: '
            "`callboard agent add NAME` makes one."
        )
    if missing := [scope for scope in _SCOPES if scope not in me.scopes]:
        raise Forbidden(f"The runner needs a token with {', '.join(missing)}.")
    if lacking := [role for role in wanted if role not in roles]:
        raise Forbidden(f'The agent "{name}" is no {lacking[0]}. Its roles are: {", ".join(roles)}.')
    return wanted or roles


class _Slots:
    def __init__(self, setup: Setup, wish: ClaimNext) -> None:
        self._setup, self._client, self._wish = setup, setup.client, wish
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def serve(self, *, once: bool) -> None:
        while True:
            result = await self._next()
            if result is None:
                # A server that is stopping answers at once.
                await asyncio.sleep(_PAUSE_SECONDS)
            elif await self._take(result) and once:
                return

    async def _next(self) -> ClaimResult | None:
        """The board refuses a lease that is longer than its project's, so that one claim asks for less."""
        wish = self._wish
        while True:
            try:
                return await ask(self._client, wish)
            except BoardError as error:
                if error.details.get("field") != "leaseTtl":
                    raise
                projects = [each async for each in self._client.items(ListProjects())]
                ttls = [each.settings.lease_ttl for each in projects if wish.project_id in (None, each.id)]
                shortest = min((ttl for ttl in ttls if isinstance(ttl, int)), default=None)
                if shortest is None or shortest >= (wish.lease_ttl or 0):
                    raise
                wish = replace(wish, lease_ttl=shortest, wait_seconds=0)

    async def _take(self, result: ClaimResult) -> bool:
        """False if the claim gave no lease."""
        task = result.task

        def say(news: str) -> None:
            self._setup.say(f"{task.key} {news}")

        if result.approval:
            # The slot waits too, or the runner would ask for every ready task at once.
            await wait_at_gate(self._client, task, say)
            return False
        async with Claim(self._client, result) as claim:
            if claim.loss:
                say(f"is not started: {claim.loss.message}")
                return False
            # The command of the task's last claim may still be ending, in the same worktree.
            async with self._turns.setdefault(task.id, asyncio.Lock()):
                await Job(self._setup, claim).run()
        return True
