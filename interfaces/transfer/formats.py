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
_OWN_ID = re.compile(r'"id"\s*:\s*"tsk_')


def detect(name: str, text: str) -> Format:
    start = text.lstrip()
    if PurePath(name).suffix.lower() in (".csv", ".tsv"):
        return "csv"
    if not start:
        return "callboard"  # The export of an empty project.
    if re.match(r"\[\s*[{\]]", start):
        return "github"
    if not start.startswith("{"):
        return "csv"
    if _TAG_OR_TASKS.match(start):
        return "taskmaster"
    return "callboard" if _OWN_ID.search(start.partition("\n")[0]) else "beads"


def read(text: str, format: Format, order: Order | None = None, source: str | None = None) -> Intake:
    intake = Intake(source)
    if format == "csv":
        spreadsheet.read(text, intake, order)
    else:
        _READERS[format](text, intake)
    if not intake.rows and not intake.skipped:
        intake.warn("the file", "it holds no tasks")
    return intake
