"""The output of `gh issue list --json`, which holds only the fields that were asked for."""

from typing import Any

from msgspec import Struct

from ...domain.ids import digest
from ...domain.values import Status
from . import dates, documents, vocabulary
from .intake import Intake, comment, kept, problem


class _User(Struct):
    login: str = ""


class _Label(Struct):
    name: str


class _Comment(Struct, rename="camel"):
    body: str = ""
    author: _User | None = None
    created_at: str | None = None


class _Issue(Struct, rename="camel"):
    number: int | None = None
    url: str | None = None
    title: str | None = None
    body: str | None = None
    state: str | None = None
    state_reason: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    author: _User | None = None
    assignees: list[_User] | None = None
    labels: list[_Label] | None = None
    comments: list[_Comment] | None = None


def read(text: str, intake: Intake) -> None:
    for place, record in documents.records(text):
        issue = documents.shaped(place, record, _Issue)
        where = place if issue.number is None else f"issue {issue.number}"
        if "title" not in record:
            raise problem(where, "there is no `title`. Add it to the fields after `gh issue list --json`")
        if issue.state is None:
            intake.warn_alike(where, "there is no `state`, so the task arrives open")
        intake.add(where, [], _fields(intake, where, issue, record))


def _fields(intake: Intake, where: str, issue: _Issue, record: dict[str, Any]) -> dict[str, Any]:
    status = vocabulary.status_fields(intake, where, issue.state)
    if status.get("status") is Status.DONE and vocabulary.known_status(issue.state_reason) is Status.CANCELED:
        status["status"] = Status.CANCELED
    number = digest(issue.title or "") if issue.number is None else issue.number
    return {
        "source": {"ref": issue.url, "unique": True} if issue.url else {"ref": f"github:{number}"},
        "title": issue.title,
        "description": issue.body,
        **status,
        "labels": [label.name for label in issue.labels or ()],
        "createdAt": dates.read(where, issue.created_at),
        "updatedAt": dates.read(where, issue.updated_at),
        "comments": [
            comment(each.body, each.author and each.author.login, dates.read(where, each.created_at))
            for each in issue.comments or ()
            if each.body.strip()
        ],
        "metadata": kept(
            documents.others(record, _Issue),
            number=issue.number,
            stateReason=issue.state_reason,
            author=issue.author and issue.author.login,
            assignees=[user.login for user in issue.assignees or ()],
        ),
    }
