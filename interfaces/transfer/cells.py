"""Text in a spreadsheet's cell, there and back."""

import re
from collections.abc import Sequence
from contextlib import suppress

import msgspec

# Apostrophes before the sign count too, so that text which began with one comes back with it.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_SEPARATOR = re.compile(r"[,;\r\n]")


def guard(text: str) -> str:
    """A spreadsheet takes a cell that starts with an apostrophe as text."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def join(items: Sequence[str]) -> str:
    """Separated by commas, or else as JSON where that would not read back the same."""
    plain = ", ".join(items)
    return plain if split(plain) == list(items) else msgspec.json.encode(items).decode()


def split(cell: str) -> list[str]:
    if cell.startswith("["):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(cell, type=list[str])
    return [item.strip() for item in _SEPARATOR.split(cell) if item.strip()]
