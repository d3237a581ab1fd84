"""The log's table, and the ways to read it. Everything else in the store is derived from it."""

from collections.abc import Sequence

from msgspec import Raw, Struct

from ..domain import limits
from ..domain.actor import Actor
from ..domain.instants import Instant
from ..domain.values import Scope
from . import paging
from .paging import Window
from .tables import Arguments, Reader, Table
from .views import EventView

LOG = Table(
    "log",
    {
        "seq": int,
        "originator_id": str,
        "originator_version": int,
        "topic": str,
        "workspace_id": str,
        "project_id": str,
        "task_id": str,
        "actor": str,
        "owner": str,
        "at": str,
        "hash": str,
        "payload": bytes,
    },
    key=("seq",),
    unique=(("originator_id", "originator_version"),),
    indexes=(
        ("workspace_id", "seq"),
        ("workspace_id", "topic", "seq"),
        ("project_id", "seq"),
        ("task_id", "seq"),
        ("actor", "seq"),
    ),
    nullable=frozenset({"project_id", "task_id", "actor", "owner"}),
    append_only=True,
)
_ENVELOPE = ", ".join(list(LOG.columns)[:-1])

CHANGED_ACCESS_TOPICS = frozenset({"principal_updated", "principal_disabled", "token_revoked"})
ACCESS_TOPICS = CHANGED_ACCESS_TOPICS | {"principal_created", "token_created"}


class Record(Struct, gc=False):
    """One row of the log."""

    seq: int
    originator_id: str
    originator_version: int
    topic: str
    workspace_id: str
    project_id: str | None
    task_id: str | None
    actor: str | None
    owner: str | None
    at: Instant
    hash: str
    payload: bytes

    def view(self) -> EventView:
        return EventView(
            self.seq,
            self.workspace_id,
            self.project_id,
            self.task_id,
            self.topic,
            self.actor,
            self.owner,
            Raw(self.payload),
            self.at,
        )


class Selection(Struct, frozen=True):
    """The events that one reader may see and has asked for."""

    reader: Actor
    project_id: str | None = None
    task_id: str | None = None
    topics: frozenset[str] = frozenset()
    actor: str | None = None

    @property
    def sees_access(self) -> bool:
        return Scope.TOKENS in self.reader.scopes or Scope.AUDIT in self.reader.scopes

    def admits(self, record: Record) -> bool:
        return (
            self.reader.sees(record.workspace_id, record.project_id)
            and self.project_id in (None, record.project_id)
            and self.task_id in (None, record.task_id)
            and self.actor in (None, record.actor)
            and (not self.topics or record.topic in self.topics)
            and (record.topic not in ACCESS_TOPICS or self.sees_access)
        )

    def conditions(self, arg: Arguments) -> list[str]:
        """`admits` in SQL. Only the narrowest column is left bare, so that both engines use its index."""
        reader = self.reader
        columns = {
            "task_id": self.task_id,
            "actor": self.actor,
            "project_id": None if self.topics else self.project_id,
            "workspace_id": reader.workspace_id,
        }
        given = [(column, value) for column, value in columns.items() if value is not None]
        found = [f"{given[0][0]} = {arg(given[0][1])}"]
        found += [f"{column} || '' = {arg(value)}" for column, value in given[1:]]
        if len(self.topics) == 1 and len(given) == 1:
            found.append(f"topic = {arg(min(self.topics))}")
        elif self.topics:
            found.append(f"topic || '' = ANY({arg(list(self.topics))})")
        if self.topics and self.project_id:
            found.append(f"project_id || '' = {arg(self.project_id)}")
        if reader.project_ids is not None:
            found.append(f"coalesce(project_id, '') = ANY({arg(['', *reader.project_ids])})")
        if not self.sees_access:
            found.append(f"NOT (topic || '' = ANY({arg(list(ACCESS_TOPICS))}))")
        return found


async def head(db: Reader) -> int:
    return (await db.fetch("SELECT coalesce(max(seq), 0) FROM log"))[0][0]


async def last_of(db: Reader, workspace_id: str) -> tuple[int, str] | None:
    """The `seq` and hash of a workspace's newest event."""
    sql = "SELECT seq, hash FROM log WHERE workspace_id = $1 ORDER BY seq DESC LIMIT 1"
    return next(((seq, hash) for seq, hash in await db.fetch(sql, workspace_id)), None)


async def originators(db: Reader, after: int) -> list[str]:
    return [row[0] for row in await db.fetch("SELECT originator_id FROM log WHERE seq > $1", after)]


async def read(
    db: Reader,
    after: int,
    limit: int,
    selection: Selection | None = None,
    until: int | None = None,
    byte_limit: int = limits.PAGE_BYTES,
) -> tuple[Sequence[Record], str | None]:
    """The next events in order, and a cursor if there are more."""
    arg = Arguments()
    conditions = [f"seq > {arg(after)}", *(selection.conditions(arg) if selection else ())]
    if until is not None:
        conditions.append(f"seq <= {arg(until)}")
    rows = await db.fetch(
        f"SELECT {_ENVELOPE}, {paging.sized('payload')} FROM log WHERE {' AND '.join(conditions)} "
        f"ORDER BY seq LIMIT {arg(limit + 1)}",
        *arg,
    )
    page, cursor = await paging.cut(
        db, rows, Window(limit, None, byte_limit), "SELECT seq, payload FROM log WHERE seq = ANY($1)"
    )
    return [Record(*row[:-2], payload=row[-1]) for row in page], cursor
