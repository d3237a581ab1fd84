"""JSON and JSON Lines, with errors that say where."""

import json
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from .intake import problem

T = TypeVar("T")


def whole(text: str, line: int = 1) -> Any:
    """`line` is where in the file the text starts."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = f"line {line + error.lineno - 1}"
        raise problem(where, f"this is not valid JSON at column {error.colno} ({error.msg})") from None
    except (RecursionError, ValueError):
        raise problem(f"line {line}", "the JSON is nested too deeply, or holds a number that is too long") from None


def lines(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    # Not `splitlines`, which also cuts at characters that a JSON string may hold as they are.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"line {number}", shaped(f"line {number}", whole(line, number), dict[str, Any])


def shaped(where: str, value: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise problem(where, str(error)) from None


def others(record: dict[str, Any], kind: type[msgspec.Struct], *derived: str) -> dict[str, Any]:
    """The fields that `kind` does not read, less those that only repeat others."""
    return {name: value for name, value in record.items() if name not in (*kind.__struct_encode_fields__, *derived)}
