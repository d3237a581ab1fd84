"""The hash that chains each workspace's events. Stored hashes depend on this recipe for ever."""

from hashlib import sha256

from ..projections.log import Record

GENESIS = "0" * 64


def hash_of(previous: str, record: Record) -> str:
    r = record
    lines = (
        f"{previous}\n{r.seq}\n{r.workspace_id}\n{r.project_id or ''}\n{r.task_id or ''}\n{r.originator_id}\n"
        f"{r.originator_version}\n{r.topic}\n{r.actor or ''}\n{r.owner or ''}\n{r.at}\n"
        f"{sha256(r.payload).hexdigest()}"
    )
    return sha256(lines.encode()).hexdigest()
