"""Logging in with a token, and out."""

import secrets

from litestar.types import Receive, Scope, Send

from ....application.board import Board
from ....application.logins import LIFETIME_MS, Logins
from ....application.messages.tasks import BrowseBoard
from ....domain import limits
from ...http.responses import as_refusal
from .. import rendering, responses
from ..browser import Browser, form_token, local
from ..endpoint import LOGIN_COOKIE
from ..responses import Reply
from ..visit import Visit

_FORM_COOKIE = "form"
_FORM_SECONDS = 86_400


async def handle(board: Board, logins: Logins, scope: Scope, receive: Receive, send: Send) -> None:
    browser = Browser(scope, receive, dict(scope["headers"]))
    try:
        browser.read_query()
        reply = await _log_in(board, logins, browser) if browser.posts else _form(browser)
    except Exception as error:
        refusal = as_refusal(error)
        reply = _form(browser, refusal.status, refusal.message)
    await reply(scope, receive, send)


def _form(browser: Browser, status: int = 200, problem: str = "") -> Reply:
    secret = browser.cookie(_FORM_COOKIE) or secrets.token_urlsafe(32)
    wanted = local(browser.form.get("next") or browser.query.get("next"))
    reply = rendering.bare("login.html", status, csrf=form_token(secret), next=wanted, problem=problem)
    reply.headers.update([browser.set_cookie(_FORM_COOKIE, secret, _FORM_SECONDS)])
    return reply


async def _log_in(board: Board, logins: Logins, browser: Browser) -> Reply:
    await browser.read_form(limits.MIB)
    # Every browser sends `Origin` with a form. Whatever does not is no browser, and no other site can drive it.
    if b"origin" in browser.headers:
        browser.check_form_token(browser.cookie(_FORM_COOKIE))
    actor = await board.authenticate(browser.form.get("token", "").strip() or "none")
    actor.require(*BrowseBoard.SCOPES)
    if earlier := browser.cookie(LOGIN_COOKIE):
        await logins.end(earlier)
    cookie = browser.set_cookie(LOGIN_COOKIE, await logins.start(actor), LIFETIME_MS // 1000)
    return responses.redirect(local(browser.form.get("next")), cookie)


async def log_out(visit: Visit) -> Reply:
    await visit.logins.end(visit.secret)
    return responses.redirect("/ui/login", visit.browser.set_cookie(LOGIN_COOKIE, "", 0))
