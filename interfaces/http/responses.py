"""Answers and refusals as HTTP."""

from collections.abc import Iterable
from typing import Any

import msgspec
import structlog
from litestar.types import Receive, Scope, Send

from ...domain import limits
from ...domain.errors import Refusal, Unauthorized, Unavailable
from ...projections.views import ErrorBody, ErrorView

Header = tuple[bytes, bytes]

LARGE = 64 * limits.KIB

_JSON = (b"content-type", b"application/json")
_NO_STORE = (b"cache-control", b"no-store")

_log = structlog.get_logger()


class Json:
    """An ASGI response with a body that is encoded already."""

    __slots__ = ("body", "headers", "status")

    def __init__(self, body: bytes, status: int = 200, headers: Iterable[Header] = ()) -> None:
        self.body, self.status = body, status
        self.headers = [_JSON, _NO_STORE, (b"content-length", b"%d" % len(body)), *headers]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status, "headers": self.headers})
        large = len(self.body) > LARGE
        await send({"type": "http.response.body", "body": self.body, "more_body": large})
        if large:
            # The server lets this through once its buffer has drained, so returning means that the memory is free.
            await send({"type": "http.response.body", "body": b"", "more_body": False})


def etag(version: int | None) -> list[Header]:
    return [] if version is None else [(b"etag", b'"%d"' % version)]


def as_refusal(error: Exception) -> Refusal:
    """Anything but a refusal is our fault: it is logged in full, and the caller learns only where to look."""
    if isinstance(error, Refusal):
        return error
    _log.error("request failed", exc_info=error)
    request_id = structlog.contextvars.get_contextvars().get("request_id")
    return Refusal("The board failed on this request. Its log has the cause, under this id.", requestId=request_id)


def refused(error: Exception, headers: Iterable[Header] = ()) -> Json:
    refusal = as_refusal(error)
    current: Any = refusal.details.get("currentTask")
    headers = [*headers, *etag(current and current.version)]
    if isinstance(refusal, Unauthorized):
        headers.append((b"www-authenticate", b"Bearer"))
    elif isinstance(refusal, Unavailable):
        headers.append((b"retry-after", b"1"))
    body = ErrorBody(ErrorView(refusal.code, refusal.message, refusal.details))
    return Json(msgspec.json.encode(body), refusal.status, headers)
