"""Answers to a browser, each with the headers that keep a page to itself."""

from collections.abc import Iterable

import msgspec
from litestar.types import Receive, Scope, Send

from ..http.responses import Header

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    b"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
GUARDS = {
    b"cache-control": b"no-store",
    b"content-security-policy": _POLICY,
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
    b"cross-origin-opener-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
}


class Reply:
    def __init__(self, body: bytes, media_type: str, status: int = 200, headers: Iterable[Header] = ()) -> None:
        self.body, self.status = body, status
        self.headers = {**GUARDS, b"content-type": f"{media_type}; charset=utf-8".encode(), **dict(headers)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [*self.headers.items(), (b"content-length", b"%d" % len(self.body))]
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": False})


def redirect(location: str, *headers: Header) -> Reply:
    return Reply(b"", "text/plain", 303, [(b"location", location.encode()), *headers])


def outcome(message: str, status: int = 200) -> Reply:
    """What the script is told about a form that it sent."""
    return Reply(msgspec.json.encode({"message": message}), "application/json", status)
