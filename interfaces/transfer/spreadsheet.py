"""CSV as spreadsheets, Jira, Linear and our own export write it."""

import re
import unicodedata
from collections import Counter
from typing import Any

from ...domain.ids import digest
from ...domain.values import Status
from . import cells, dates, native, table, vocabulary
from .dates import Order
from .intake import Intake, comment, kept, sections
from .table import Record

_DATES = {"created": "createdAt", "updated": "updatedAt", "due": "dueAt", "deferred": "notBefore"}
_ASSIGNEE_HEADERS = ("assignee", "assignees", "assignedto")
_OWN_ID = re.compile(r"tsk_[0-9A-F]{26}")
# Not 1,000 or 1.000, which may be a thousand or one.
_NUMBER = re.compile(r"([+-]?\d{1,18})(?![.,]000$)(?:[.,]0+)?")
_JIRA_COMMENT = re.compile(r"(\d[^;\n]{4,30}\d:\d\d[^;\n]{0,10});([^;\n]*);(.*\S.*)", re.DOTALL)


def read(text: str, intake: Intake, order: Order | None) -> None:
    records = table.records(text)
    order = order or dates.order_shown(
        cell for each in records for name in _DATES for cell in each.fields.get(name, ())
    )
    titles = Counter(_first(record, "title") for record in records)
    seen = Counter[str]()
    for record in records:
        title = _first(record, "title")
        ids = [_name(cell) for cell in record.fields.get("id", ())]
        seen[title] += 1
        if ids and _OWN_ID.fullmatch(ids[0]):
            source = native.source_of(ids[0])
        else:
            source = {"ref": ids[0] if ids else f"csv:{digest(f'{seen[title]} {title}')}"}
        names = [*ids, title] if titles[title] == 1 else ids
        if row := intake.add(record.where, names, {"source": source, **_fields(intake, record, order)}):
            row.parents = [_name(cell) for cell in record.fields.get("parent", ())]
            row.depends_on, row.blocks = _names(record, "depends", titles), _names(record, "blocks", titles)


def _first(record: Record, field: str) -> str:
    return next(iter(record.fields.get(field, ())), "").strip()


def _name(cell: str) -> str:
    """A row's number may be written `#3`, or saved as `3.0`."""
    number = re.fullmatch(r"#?(\d+)(?:\.0)?", _in_ascii(cell.strip()))
    return number[1] if number else cell.strip()


def _in_ascii(number: str) -> str:
    """An input method types full-width digits, and some locales have a minus sign of their own."""
    return unicodedata.normalize("NFKC", number).replace("\N{MINUS SIGN}", "-")


def _names(record: Record, field: str, titles: Counter[str]) -> list[str]:
    lists = ([cell] if cell.strip() in titles else cells.split(cell) for cell in record.fields.get(field, ()))
    return [_name(item) for items in lists for item in items]


def _fields(intake: Intake, record: Record, order: Order | None) -> dict[str, Any]:
    where, fields = record.where, record.fields
    status = _status(intake, record)
    if message := fields.get("message"):
        status["statusMessage"] = message[0]
    priority = _priority(intake, record)
    if any(vocabulary.word(header) in _ASSIGNEE_HEADERS for header in record.others):
        intake.warn_alike(where, "the assignee is not set; a new task has it in its metadata only")
    # Of each of these one cell is read; a second column with the same meaning must not vanish.
    unread = {name: fields[name][1:] for name in ("title", "status", "priority", *_DATES) if name in fields}
    return {
        "title": _first(record, "title"),
        "description": sections(*fields.get("description", ())),
        **status,
        "priority": priority,
        "labels": [label for cell in fields.get("labels", ()) for label in cells.split(cell)],
        **{wire: dates.read(where, _first(record, name), order) for name, wire in _DATES.items()},
        "comments": [_comment(where, cell, order) for cell in fields.get("comments", ())],
        "metadata": kept(
            record.others,
            status=_first(record, "status"),
            priority=None if priority else _first(record, "priority"),
            resolution=_first(record, "resolution"),
            more={name: rest for name, rest in unread.items() if rest},
        ),
    }


def _status(intake: Intake, record: Record) -> dict[str, Any]:
    text, category = _first(record, "status"), _first(record, "category")
    if vocabulary.known_status(text) is None and vocabulary.known_status(category):
        text = category
    fields = vocabulary.status_fields(intake, record.where, text)
    if vocabulary.known_status(text) is Status.BLOCKED and vocabulary.word(text) != Status.BLOCKED:
        intake.warn_alike(record.where, f'the status "{text[:100]}" arrives as blocked, until a human moves the task')
    dropped = vocabulary.known_status(_first(record, "resolution")) is Status.CANCELED
    return {"status": Status.CANCELED} if dropped and fields.get("status") is Status.DONE else fields


def _priority(intake: Intake, record: Record) -> int:
    text = _first(record, "priority")
    number = _NUMBER.fullmatch(_in_ascii(text))
    if number is None:
        return vocabulary.priority(intake, record.where, text)
    if not _OWN_ID.fullmatch(_first(record, "id")):
        intake.warn_alike(record.where, "the priority is a number and is kept as it is; here a higher one comes first")
    return int(number[1])


def _comment(where: str, cell: str, order: Order | None) -> dict[str, Any]:
    """Jira writes a comment as `time;author;text`."""
    if parts := _JIRA_COMMENT.fullmatch(cell):
        return comment(parts[3], parts[2], dates.read(where, parts[1], order))
    return comment(cell, None, None)
