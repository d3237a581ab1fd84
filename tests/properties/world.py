"""A board with a cast of humans and agents, and what a reader can see of it."""

from dataclasses import dataclass, field

import msgspec

from callboard.application.call import Call
from callboard.application.messages import access, claims, decisions, events, projects, tasks
from callboard.domain import instants
from callboard.domain.errors import Refusal
from tests.support.api import HUMAN_SCOPES

HUMANS = ["admin", "human"]
AGENTS = {
    "worker": {"roles": ["worker"], "tools": ["git"]},
    "capped": {"roles": ["worker"], "maxConcurrency": 1},
    "planner": {"roles": ["planner"]},
    "reviewer": {"roles": ["reviewer"]},
    "all-round": {"roles": ["worker", "planner", "reviewer"], "tools": ["git", "gpu"], "maxConcurrency": 2},
}
FINAL = ("done", "failed", "canceled")


@dataclass
class Order:
    """A command, and who sends it."""

    who: str
    kind: type
    body: dict
    version: int | None = None
    key: str | None = None

    def __repr__(self):
        return f"{self.who}: {self.kind.__name__} {self.body} version={self.version} key={self.key}"


@dataclass
class Sight:
    """The board at one moment, from queries alone."""

    now: str = ""
    settings: dict = field(default_factory=dict)
    tasks: dict = field(default_factory=dict)
    ready: set = field(default_factory=set)
    items: list = field(default_factory=list)
    approvals: list = field(default_factory=list)
    inbox: list = field(default_factory=list)

    def subtasks(self, id):
        return [task for task in self.tasks.values() if task["parentId"] == id]

    def ancestors(self, id):
        while id := self.tasks[id]["parentId"]:
            yield self.tasks[id]

    def item(self, id):
        return next((item for item in self.items if item["taskId"] == id), None)

    def gated(self, source, to):
        gates = self.settings.get("approvalRequired", ())
        return any(f"{a}->{b}" in gates for a in (source, "*") for b in (to, "*"))


class World:
    def __init__(self, app):
        self.app = app
        self.actors, self.secrets, self.ids = {}, {}, {}
        self.seq = 0

    async def found(self, settings):
        founding = await self.app.board.send(access.FoundWorkspace(name="default", admin_name="admin"), Call(None))
        await self._enter("admin", founding.principal.id, founding.secret)
        for name, profile in {"human": None, **AGENTS}.items():
            kind = "agent" if profile else "human"
            id = (await self.ask(access.CreatePrincipal, kind=kind, name=name, **profile or {}))["id"]
            # Agents get tasks:approve too, which must be of no use to them.
            minted = await self.ask(access.CreateToken, principalId=id, scopes=HUMAN_SCOPES)
            await self._enter(name, id, minted["secret"])
        await self.ask(projects.CreateProject, key="P", name="P", settings=settings)
        return self

    async def _enter(self, name, id, secret):
        self.ids[name], self.secrets[name] = id, secret
        self.actors[name] = await self.app.board.authenticate(secret)

    def name_of(self, id):
        return next(name for name, each in self.ids.items() if each == id)

    async def ask(self, kind, /, **body):
        answer = await self.app.board.answer(msgspec.convert(body, kind), Call(self.actors["admin"]))
        return msgspec.json.decode(answer.body)

    async def send(self, order, board=None):
        """The answer, or `{"error": ...}` for a refusal. Whatever a server would answer with 5xx is raised."""
        call = Call(self.actors[order.who], order.key, order.version)
        try:
            body = (await (board or self.app.board).answer(msgspec.convert(order.body, order.kind), call)).body
        except Refusal as refusal:
            if refusal.status >= 500:
                raise
            body = msgspec.json.encode({"error": refusal.code, "message": refusal.message, "details": refusal.details})
        return msgspec.json.decode(body)

    def show_up(self, name, board=None):
        (board or self.app.board).presence.note(self.actors[name], self.app.clock.at)

    async def _list(self, kind, **filters):
        page = await self.ask(kind, **filters)
        assert page["nextCursor"] is None
        return page["items"]

    async def news(self):
        """The events since the last call."""
        found = await self._list(events.ListEvents, after=self.seq)
        self.seq = found[-1]["seq"] if found else self.seq
        return found

    async def look(self):
        return Sight(
            instants.from_millis(self.app.clock.at),
            (await self.ask(projects.GetProject, id="P"))["settings"],
            {task["id"]: task for task in await self._list(tasks.ListTasks)},
            {task["id"] for task in await self._list(tasks.ListTasks, ready=True)},
            await self._list(claims.ListQueue, state=["queued", "claimed", "processing"]),
            await self._list(decisions.ListApprovals, state=["pending"]),
            await self._list(decisions.ListInbox),
        )


def is_refusal(answer):
    return answer is not None and "error" in answer
