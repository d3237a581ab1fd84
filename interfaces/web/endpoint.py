"""What comes before and after every page: the login, the form's token, and the answer to a failure."""

from collections.abc import Awaitable, Callable

from litestar.exceptions import NotFoundException
from litestar.types import ASGIApp, Receive, Scope, Send

from ...application.board import Board
from ...application.logins import Logins
from ...domain.errors import NotFound, Refusal
from ..http.responses import as_refusal
from . import refusals
from .browser import Browser
from .visit import Visit

View = Callable[[Visit], Awaitable[ASGIApp]]

LOGIN_COOKIE = "login"

_FOR_PROGRAMS = ("v1", "mcp")


async def handle(board: Board, logins: Logins, view: View, scope: Scope, receive: Receive, send: Send) -> None:
    browser, visit = Browser(scope, receive, dict(scope["headers"])), None
    try:
        visit = await _visit(board, logins, browser)
        if browser.posts:
            await browser.read_form()
            browser.check_form_token(visit.secret)
        reply = await view(visit)
    except Exception as error:
        reply = await refusals.reply(browser, visit, as_refusal(error))
    await reply(scope, receive, send)


async def no_page(board: Board, logins: Logins, scope: Scope, receive: Receive, send: Send) -> None:
    """A browser gets the error page, with or without a login. A program gets REST's refusal."""
    browser, visit = Browser(scope, receive, dict(scope["headers"])), None
    if not browser.wants_page or scope["path"].lstrip("/").partition("/")[0] in _FOR_PROGRAMS:
        raise NotFoundException
    refusal: Refusal = NotFound("There is no page at this address.")
    try:
        visit = await _visit(board, logins, browser)
    except Refusal as cause:
        # An open page must learn that its login has ended.
        refusal = cause if browser.by_script else refusal
    reply = await refusals.reply(browser, visit, refusal)
    await reply(scope, receive, send)


async def _visit(board: Board, logins: Logins, browser: Browser) -> Visit:
    browser.read_query()
    secret, position = browser.cookie(LOGIN_COOKIE), board.follower.position
    return Visit(board, logins, browser, secret, await logins.actor(secret), position)
