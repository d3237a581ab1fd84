"""What comes before and after every page: the login, the form's token, and a refusal put to a person."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import urlencode

from litestar.exceptions import NotFoundException
from litestar.types import ASGIApp, Receive, Scope, Send

from ...application.board import Board
from ...application.logins import Logins
from ...application.messages.access import GetNames
from ...domain.errors import NotFound, Refusal, Unauthorized
from ..http.responses import as_refusal
from . import rendering, responses
from .browser import Browser
from .visit import Visit

View = Callable[[Visit], Awaitable[ASGIApp]]

LOGIN_COOKIE = "login"

_FOR_PROGRAMS = ("v1", "mcp")
_ID = re.compile(r"\b(?:tsk|usr|agt)_[0-9A-F]{26}\b")
_WIRE_STATUS = re.compile(r"\b(?:in_progress|in_review|input_required)\b")


async def handle(board: Board, logins: Logins, view: View, scope: Scope, receive: Receive, send: Send) -> None:
    browser, visit = Browser(scope, receive, dict(scope["headers"])), None
    try:
        visit = await _visit(board, logins, browser)
        if browser.posts:
            await browser.read_form()
            browser.check_form_token(visit.secret)
        reply = await view(visit)
    except Exception as error:
        reply = await _refuse(browser, visit, as_refusal(error))
    await reply(scope, receive, send)


async def no_page(board: Board, logins: Logins, scope: Scope, receive: Receive, send: Send) -> None:
    """A browser gets the error page, with or without a login. A program gets REST's refusal."""
    browser, visit = Browser(scope, receive, dict(scope["headers"])), None
    if not browser.wants_page or scope["path"].split("/")[1] in _FOR_PROGRAMS:
        raise NotFoundException
    refusal: Refusal = NotFound("There is no page at this address.")
    try:
        visit = await _visit(board, logins, browser)
    except Refusal as cause:
        # An open page must learn that its login has ended.
        refusal = cause if browser.by_script else refusal
    reply = await _refuse(browser, visit, refusal)
    await reply(scope, receive, send)


async def _visit(board: Board, logins: Logins, browser: Browser) -> Visit:
    browser.read_query()
    secret, position = browser.cookie(LOGIN_COOKIE), board.follower.position
    return Visit(board, logins, browser, secret, await logins.actor(secret), position)


async def in_words(visit: Visit, refusal: Refusal) -> str:
    """A refusal's message, with names and keys where it has ids."""
    names: dict[str, str] = {}
    if ids := _ID.findall(refusal.message):
        with suppress(Refusal):
            await visit.mention(ids)
            names = {id: task.key for id, task in visit.tasks.items()}
            names |= {each.id: each.name for each in (await visit.ask(GetNames, ids=ids)).items}
    message = _WIRE_STATUS.sub(lambda status: status[0].replace("_", " "), refusal.message)
    return _ID.sub(lambda id: names.get(id[0], id[0]), message).replace("`", "")


async def _refuse(browser: Browser, visit: Visit | None, refusal: Refusal) -> ASGIApp:
    message = await in_words(visit, refusal) if visit else refusal.message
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
