"""Finding the table in a CSV file: its separator, its header, and what each column means."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from . import cells
from .intake import problem
from .vocabulary import word

# For each field, the headers that mean it. Where a file has several of them, the earlier one counts.
_HEADERS = {
    "id": "issue key, id, key, task id, issue id, identifier, ticket id, number, no, #",
    "title": "title, summary, task name, task title, name, subject, task, issue, item",
    "description": "description, body, details, notes, note",
    "status": "status, state",
    "category": "status category",
    "resolution": "resolution",
    "message": "status message",
    "priority": "priority, prio",
    "labels": "labels, label, tags, tag",
    "parent": "parent key, parent, parent id, parent issue, parent task, custom field (epic link), epic link",
    "depends": "depends on, dependencies, dependency, blocked by, is blocked by, inward issue link (blocks)",
    "blocks": "blocks, blocking, outward issue link (blocks)",
    "comments": "comment, comments",
    "created": "created, created at, created on, created date, creation date, date created",
    "updated": "updated, updated at, updated on, updated date, last updated, modified, last modified",
    "due": "due, due at, due on, due date, deadline",
    "deferred": "not before, defer until",
}
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30


def _spelling(header: str) -> str:
    return word(header) or header.strip()


_MEANINGS = {
    _spelling(header): (name, rank)
    for name, headers in _HEADERS.items()
    for rank, header in enumerate(headers.split(","))
}


@dataclass(slots=True)
class Record:
    where: str
    fields: dict[str, list[str]]
    """For each field, the cells that are not blank, from the best column to the worst."""
    others: dict[str, str]
    """The cells of the columns that mean nothing here."""


def records(text: str) -> list[Record]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    separator, start = _find_header(text)
    rows = islice(_rows(text, separator), start, None)
    header = [cell.strip() for cell in next(rows)[1]]
    meanings = [_MEANINGS.get(_spelling(name)) for name in header]
    by_rank = sorted(range(len(header)), key=lambda column: (meanings[column] or ("", 0))[1])
    found: list[Record] = []
    for line, row in rows:
        record = Record(f"line {line}", {}, {})
        if any(cell.strip() for cell in row[len(header) :]):
            raise problem(
                record.where,
                f"there are {len(row)} cells under a header of {len(header)}. Put quotes around text that holds the "
                "separator",
            )
        for column in by_rank:
            if column < len(row) and (cell := cells.unguard(row[column])).strip():
                if meaning := meanings[column]:
                    record.fields.setdefault(meaning[0], []).append(cell)
                else:
                    name = header[column] or f"column {column + 1}"
                    record.others[name] = f"{record.others[name]}\n{cell}" if name in record.others else cell
        # Files that were joined repeat their header.
        if (record.fields or record.others) and [cell.strip() for cell in row] != header:
            found.append(record)
    return found


def _rows(text: str, separator: str, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line that it starts on."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise problem(f"line {line}", f"the quotes do not pair up ({error}). Double a quote inside a cell") from None


def _find_header(text: str) -> tuple[str, int]:
    """The separator and the row that give the most known headers, so that a heading above the table loses."""
    best: tuple[tuple[int, int], str, int] | None = None
    for separator in _SEPARATORS:
        for position, (_, row) in enumerate(islice(_rows(text, separator, strict=False), _HEADER_WITHIN)):
            known = {meaning[0] for cell in row if (meaning := _MEANINGS.get(_spelling(cell)))}
            score = (len(known), sum(bool(cell.strip()) for cell in row))
            if "title" in known and (best is None or score > best[0]):
                best = score, separator, position
    if best is None:
        raise problem("the file", "no row is a header with a column for titles. Name that column Title or Summary")
    return best[1], best[2]
