"""A refusal put to a person: on the form that caused it, as a notice, or as a page of its own."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from ...application.messages.access import GetNames
from ...domain.errors import Refusal, Unauthorized
from . import rendering, responses
from .browser import Browser
from .responses import Reply
from .visit import Visit

_ID = re.compile(r"\b(?:tsk|usr|agt)_[0-9A-F]{26}\b")
_WIRE_STATUS = re.compile(r"\b(?:in_progress|in_review|input_required)\b")


async def form(visit: Visit, template: str, refusal: Refusal | None, /, **context: Any) -> Reply:
    """A long form: at first, or again with what was wrong."""
    if isinstance(refusal, Unauthorized):
        raise refusal
    status, problem = (refusal.status, await _in_words(visit, refusal)) if refusal else (200, None)
    return await rendering.page(visit, template, status, still=True, problem=problem, **context)


async def reply(browser: Browser, visit: Visit | None, refusal: Refusal) -> Reply:
    message = await _in_words(visit, refusal) if visit else refusal.message
    if request_id := refusal.details.get("requestId"):
        message += f" ({request_id})"
    logged_out = isinstance(refusal, Unauthorized)
    if browser.by_script and (browser.posts or logged_out):
        return responses.outcome(message, refusal.status)
    if logged_out:
        wanted = "/" if browser.posts else browser.address()
        return responses.redirect("/ui/login" + (f"?{urlencode({'next': wanted})}" if wanted != "/" else ""))
    if visit and refusal.status < 500:
        with suppress(Refusal):
            return await rendering.page(visit, "error.html", refusal.status, message=message, still=browser.posts)
    return rendering.bare("failure.html", refusal.status, message=message)


async def _in_words(visit: Visit, refusal: Refusal) -> str:
    """A refusal's message, with names and keys where it has ids."""
    names: dict[str, str] = {}
    if ids := _ID.findall(refusal.message):
        with suppress(Refusal):
            await visit.mention(ids)
            names = {id: task.key for id, task in visit.tasks.items()}
            names |= {each.id: each.name for each in (await visit.ask(GetNames, ids=ids)).items}
    message = _WIRE_STATUS.sub(lambda status: status[0].replace("_", " "), refusal.message)
    return _ID.sub(lambda id: names.get(id[0], id[0]), message).replace("`", "")
