"""beads' `issues.jsonl`."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from ...domain import limits
from ...domain.values import LinkKind
from . import dates, documents, vocabulary
from .intake import Intake, comment, kept, sections

_MIDDLE_PRIORITY = 2


class _Edge(Struct):
    depends_on_id: str
    type: str = "blocks"

    def is_a(self, *types: str) -> bool:
        return vocabulary.word(self.type) in map(vocabulary.word, types)


class _Comment(Struct):
    text: str = ""
    author: str | None = None
    created_at: str | None = None


class _Issue(Struct):
    id: Annotated[str, Meta(min_length=1)]
    title: str | None = None
    description: str | None = None
    design: str | None = None
    acceptance_criteria: str | None = None
    notes: str | None = None
    status: str | None = None
    priority: int | None = None
    labels: list[str] | None = None
    created_at: str | None = None
    updated_at: str | None = None
    close_reason: str | None = None
    due_at: str | None = None
    defer_until: str | None = None
    comments: list[_Comment] | None = None
    dependencies: list[_Edge] | None = None
    parent: str | None = None
    ephemeral: bool | None = None


def read(text: str, intake: Intake) -> None:
    for line, record in documents.records(text):
        if record.get("_type", "issue") != "issue":
            intake.skip(line, [], "skipped, as not an issue")
            continue
        issue = documents.shaped(line, record, _Issue)
        where = f"{line} ({issue.id[:100]})"
        if vocabulary.word(issue.status or "") == "tombstone" or issue.ephemeral:
            intake.skip(where, [issue.id], f"skipped, as {'ephemeral' if issue.ephemeral else 'deleted'}")
        elif row := intake.add(where, [issue.id], _fields(intake, where, issue, record)):
            edges = issue.dependencies or []
            row.depends_on = [edge.depends_on_id for edge in edges if edge.is_a("blocks")]
            row.parents = [issue.parent] if issue.parent else []
            row.parents += [edge.depends_on_id for edge in edges if edge.is_a("parent-child")]


def _fields(intake: Intake, where: str, issue: _Issue, record: dict[str, Any]) -> dict[str, Any]:
    relations = [edge for edge in issue.dependencies or () if not edge.is_a("blocks", "parent-child")]
    for edge in relations:
        intake.warn_alike(where, f'an edge of the type "{edge.type[:100]}" is kept in the metadata only')
    outside = record.get("external_ref")
    is_url = isinstance(outside, str) and outside.startswith("http") and len(outside) <= limits.NAME_CHARACTERS
    others = documents.others(record, _Issue, "_type", "dependency_count", "dependent_count", "comment_count")
    return {
        "source": {"ref": issue.id, "unique": True},
        "title": issue.title,
        "description": sections(
            issue.description, design=issue.design, acceptance_criteria=issue.acceptance_criteria, notes=issue.notes
        ),
        "statusMessage": issue.close_reason,
        **vocabulary.status_fields(intake, where, issue.status),
        "priority": None if issue.priority is None else _MIDDLE_PRIORITY - issue.priority,
        "labels": issue.labels,
        "createdAt": dates.read(where, issue.created_at),
        "updatedAt": dates.read(where, issue.updated_at),
        "dueAt": dates.read(where, issue.due_at),
        "notBefore": dates.read(where, issue.defer_until),
        "links": [{"kind": LinkKind.URL, "ref": outside}] if is_url else None,
        "comments": [
            comment(each.text, each.author, dates.read(where, each.created_at))
            for each in issue.comments or ()
            if each.text.strip()
        ],
        "metadata": kept(
            others,
            status=issue.status,
            relations=[{"type": edge.type, "id": edge.depends_on_id} for edge in relations],
        ),
    }
