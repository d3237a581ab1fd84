"""Other tools' words for statuses and priorities."""

import re
import unicodedata
from typing import Any

from ...domain.values import Status
from .intake import Intake

_STATUS_WORDS = {
    Status.TODO: "todo, open, opened, new, pending, backlog, ready, not started, unstarted, planned, reopened, "
    "selected for development, triage",
    Status.IN_PROGRESS: "in progress, doing, started, active, hooked, wip, in development, ongoing",
    Status.INPUT_REQUIRED: "input required, needs info",
    Status.BLOCKED: "blocked, deferred, on hold, paused, postponed, waiting, pinned, icebox, someday",
    Status.IN_REVIEW: "in review, review, code review, needs review, ready for review, testing, in testing, qa, in qa",
    Status.DONE: "done, closed, complete, completed, resolved, fixed, finished, shipped, released",
    Status.FAILED: "failed",
    Status.CANCELED: "canceled, cancelled, won't do, won't fix, not planned, duplicate, rejected, declined, abandoned",
}
_PRIORITY_WORDS = {
    2: "urgent, critical, blocker, highest, p0",
    1: "high, major, p1",
    0: "medium, normal, none, no priority, p2",
    -1: "low, minor, p3",
    -2: "lowest, trivial, p4",
}


def word(text: str) -> str:
    """Only the letters and digits, in one case: `To Do`, `to-do` and `TODO` are one word."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


_STATUSES = {word(each): status for status, words in _STATUS_WORDS.items() for each in words.split(",")}
_PRIORITIES = {word(each): number for number, words in _PRIORITY_WORDS.items() for each in words.split(",")}


def known_status(text: str | None) -> Status | None:
    return _STATUSES.get(word(text or ""))


def status_fields(intake: Intake, where: str, text: str | None) -> dict[str, Any]:
    """A status that means nothing here blocks the task: no agent should start on it before a person has looked."""
    if not text or not text.strip():
        return {}
    status = known_status(text)
    if status is None:
        intake.warn_alike(where, f'the status "{text[:100]}" is unknown, so the task arrives blocked')
    if status in (None, Status.BLOCKED):
        return {"status": Status.BLOCKED, "statusMessage": f'Imported with the status "{text}".'}
    return {"status": status}


def priority(intake: Intake, where: str, text: str | None) -> int:
    if not text or not text.strip():
        return 0
    if word(text) not in _PRIORITIES:
        intake.warn_alike(where, f'the priority "{text[:100]}" is unknown, so the task arrives with 0')
    return _PRIORITIES.get(word(text), 0)
