"""When each token was last used, and who is waiting. It is not in the log; nodes share it through a table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ..domain import instants
from ..domain.actor import Actor
from ..domain.demand import Wish
from ..domain.instants import Instant
from ..domain.values import WorkKind
from ..projections.log import Record
from ..projections.tables import Reader, Table, Writes

PRESENCE = Table(
    "presence",
    {
        "token_id": str,
        "principal_id": str,
        "workspace_id": str,
        "seen_at": int,
        "waits_until": int,
        "saved_at": int,
    },
    key=("token_id",),
    indexes=(("saved_at",), ("principal_id",)),
)

ONLINE_MS = 120_000
_SAVE_EVERY_MS = 20_000
_SAVE_LAG_MS = 5_000
_ANY_WORK = (Wish(None, frozenset(), frozenset(WorkKind)),)


@dataclass(slots=True)
class Use:
    token_id: str
    principal_id: str
    workspace_id: str
    seen_at: int = 0
    waits_elsewhere_until: int = 0
    waits: dict[object, tuple[Wish, int]] = field(default_factory=dict[object, tuple[Wish, int]])
    """The open claim-next calls on this node, with their ends."""
    saved: tuple[int, int] = (0, 0)

    def ids(self) -> tuple[str, str]:
        return self.token_id, self.principal_id

    def wishes(self, millis: int) -> Collection[Wish]:
        if self.waits:
            return [wish for wish, _ in self.waits.values()]
        return _ANY_WORK if self.waits_elsewhere_until > millis else ()

    def is_online(self, millis: int) -> bool:
        return self.seen_at > millis - ONLINE_MS

    def figures(self) -> tuple[int, int]:
        return self.seen_at, max((until for _, until in self.waits.values()), default=0)


class Presence:
    def __init__(self) -> None:
        self._uses: dict[str, Use] = {}
        self._worked_at: dict[str, Instant] = {}
        self._read_to = 0

    def note(self, actor: Actor, millis: int) -> Use:
        use = self._uses.get(actor.token_id)
        if use is None:
            use = self._uses[actor.token_id] = Use(actor.token_id, actor.id, actor.workspace_id)
        use.seen_at = millis
        return use

    def notice(self, records: Sequence[Record]) -> None:
        for record in records:
            if record.owner and record.actor:
                self._worked_at[record.actor] = record.at

    def idle_since(self, agent_id: str) -> Instant:
        return self._worked_at.get(agent_id, "")

    def online(self, workspace_id: str, millis: int) -> list[Use]:
        """The tokens of a workspace's agents that are online."""
        return [
            use
            for use in self._uses.values()
            if use.workspace_id == workspace_id and use.principal_id.startswith("agt_") and use.is_online(millis)
        ]

    def unsaved(self, millis: int, *, everything: bool = False) -> list[Use]:
        """A busy token is saved now and then; one that starts or stops waiting, at once."""
        return [
            use
            for use in self._uses.values()
            if (use.seen_at > use.saved[0] and (everything or millis > use.saved[0] + _SAVE_EVERY_MS))
            or use.figures()[1] != use.saved[1]
        ]

    def save(self, uses: list[Use], millis: int, writes: Writes) -> None:
        for use in uses:
            use.saved = use.figures()
            writes.upsert(PRESENCE, use.token_id, use.principal_id, use.workspace_id, *use.saved, millis)

    async def refresh(self, db: Reader, millis: int) -> None:
        """Learn what other nodes have seen, and forget who has gone."""
        since = max(self._read_to - _SAVE_LAG_MS, millis - ONLINE_MS)
        sql = "SELECT token_id, principal_id, workspace_id, seen_at, waits_until FROM presence WHERE saved_at > $1"
        for token_id, principal_id, workspace_id, seen_at, waits_until in await db.fetch(sql, since):
            use = self._uses.setdefault(token_id, Use(token_id, principal_id, workspace_id))
            if (seen_at, waits_until) != use.saved and seen_at >= use.saved[0]:
                use.seen_at, use.waits_elsewhere_until = max(use.seen_at, seen_at), waits_until
                use.saved = (seen_at, use.saved[1])
        self._read_to = millis
        self._uses = {id: use for id, use in self._uses.items() if use.is_online(millis) or use.seen_at > use.saved[0]}

    async def last_used(self, db: Reader, column: str, ids: Collection[str]) -> dict[str, Instant]:
        """The last use of each of these tokens or principals; `column` is `token_id` or `principal_id`."""
        wanted = set(ids)
        rows = await db.fetch(f"SELECT {column}, seen_at FROM presence WHERE {column} = ANY($1)", list(wanted))
        here = [(id, use.seen_at) for use in self._uses.values() if (id := getattr(use, column)) in wanted]
        return {id: instants.from_millis(millis) for id, millis in sorted([(a, b) for a, b in rows] + here)}
