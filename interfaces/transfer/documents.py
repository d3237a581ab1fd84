"""JSON and JSON Lines, with errors that say where."""

import json
import re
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


def records(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The objects of JSON Lines or of one array, each with its place."""
    if text.lstrip().startswith("["):
        values = ((f"item {number}", value) for number, value in enumerate(whole(text), 1))
    else:
        # Not `splitlines`, which also cuts at characters that a JSON string may hold as they are.
        lines = enumerate(re.split(r"\r\n?|\n", text), 1)
        values = ((f"line {number}", whole(line, number)) for number, line in lines if line.strip())
    return ((where, shaped(where, value, dict[str, Any])) for where, value in values)


def shaped(where: str, value: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise problem(where, str(error)) from None


def others(record: dict[str, Any], kind: type[msgspec.Struct], *derived: str) -> dict[str, Any]:
    """The fields that `kind` does not read, less those that only repeat others."""
    return {name: value for name, value in record.items() if name not in (*kind.__struct_encode_fields__, *derived)}
