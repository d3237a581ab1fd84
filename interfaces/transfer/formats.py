"""Which reader a file needs."""

import re
from pathlib import PurePath
from typing import Literal

from . import beads, github, native, spreadsheet, taskmaster
from .dates import Order
from .intake import Intake

Format = Literal["beads", "taskmaster", "github", "csv", "callboard"]

_READERS = {"beads": beads.read, "taskmaster": taskmaster.read, "github": github.read, "callboard": native.read}
# By the look of the start alone, so that a damaged file still reaches the reader that can say what is wrong.
_TAG_OR_TASKS = re.compile(r'\{\s*(\n|"tasks"|"[^"]*"\s*:\s*\{)')
_ARRAY = re.compile(r"\[\s*[{\]]")
_OWN_ID = re.compile(r'"id"\s*:\s*"tsk_')
_GITHUB_FIELD = re.compile(r'"(number|state)"\s*:')
_BEADS_FIELD = re.compile(r'"status"\s*:')


def detect(name: str, text: str) -> Format:
    start, suffix = text.lstrip(), PurePath(name).suffix.lower()
    is_json = suffix in (".json", ".jsonl") or start.startswith("{") or _ARRAY.match(start)
    if suffix in (".csv", ".tsv") or (start and not is_json):
        return "csv"
    if _TAG_OR_TASKS.match(start):
        return "taskmaster"
    if _OWN_ID.search(start):
        return "callboard"
    if _ARRAY.match(start) and (_GITHUB_FIELD.search(start) or not _BEADS_FIELD.search(start)):
        return "github"
    return "beads"


def read(text: str, format: Format, order: Order | None = None, source: str | None = None) -> Intake:
    intake = Intake(source)
    if format == "csv":
        spreadsheet.read(text, intake, order)
    else:
        _READERS[format](text, intake)
    if not intake.rows and not intake.skipped:
        intake.warn("the file", "it holds no tasks")
    return intake
