"""From an HTTP request to a caller and a message."""

import asyncio
import re
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from litestar.types import Receive, ReceiveMessage, Scope

from ...application.messages.base import Message
from ...domain import limits
from ...domain.errors import Invalid, TooLarge, Unavailable
from .. import parsing

M = TypeVar("M", bound=Message[Any])

Headers = dict[bytes, bytes]

_STALL_SECONDS = 30
_VERSION = re.compile(rb'(\d{1,18})|(?:W/)?"(\d{1,18})"')


def bearer(headers: Headers) -> str | None:
    scheme, _, secret = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def idempotency_key(headers: Headers) -> str | None:
    key = headers.get(b"idempotency-key")
    return None if key is None else key.decode(errors="backslashreplace")


def expected_version(headers: Headers) -> int | None:
    if (given := headers.get(b"if-match")) is None:
        return None
    if version := _VERSION.fullmatch(given):
        return int(version[1] or version[2])
    raise Invalid('If-Match must be the version of the task, as in 3 or "3".', field="If-Match")


def content_length(headers: Headers) -> int:
    # The parser lets any number of leading zeros through, and `int` refuses thousands of digits.
    return int(headers.get(b"content-length", b"").lstrip(b"0") or 0)


def too_large(limit: int) -> TooLarge:
    return TooLarge(f"The request body is over the limit of {limit // limits.MIB} MiB. Send less at once.", limit=limit)


async def body(
    headers: Headers, receive: Receive, limit: int = limits.REQUEST_BYTES, grow: Callable[[int], None] | None = None
) -> bytes:
    """`grow` is told the size so far, and may refuse it."""
    if content_length(headers) > limit:
        raise too_large(limit)
    chunks: list[bytes] = []
    size, more = 0, True
    while more:
        # Only a body with a share of the budget is timed: a sender that has vanished must not keep that share.
        event = await (_in_time(receive) if grow else receive())
        if event["type"] != "http.request":
            raise Invalid("The connection closed before the whole body had arrived.")
        chunks.append(event.get("body", b""))
        size, more = size + len(chunks[-1]), event.get("more_body", False)
        if size > limit:
            raise too_large(limit)
        if grow:
            grow(size)
    return b"".join(chunks)


async def read_ahead(headers: Headers, receive: Receive, limit: int, grow: Callable[[int], None]) -> Receive:
    """Read the body under the bounds of `body`, for an app that will ask for it itself."""
    unread = [await body(headers, receive, limit, grow)]

    async def again() -> ReceiveMessage:
        return {"type": "http.request", "body": unread.pop(), "more_body": False} if unread else await receive()

    return again


async def _in_time(receive: Receive) -> ReceiveMessage:
    try:
        async with asyncio.timeout(_STALL_SECONDS):
            return await receive()
    except TimeoutError:
        raise Unavailable(f"No more of the body came for {_STALL_SECONDS} seconds. Send it again.") from None


async def hang_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def query(scope: Scope) -> list[tuple[str, str]]:
    try:
        return parse_qsl(scope["query_string"].decode(), keep_blank_values=True, errors="strict", max_num_fields=200)
    except ValueError:
        raise Invalid("The query string must be UTF-8, with at most 200 parameters.") from None


def message(kind: type[M], scope: Scope, content: bytes | None) -> M:
    """A read's fields come from the query string, a write's from `content`; `id` comes from the path."""
    pairs = query(scope) if scope["query_string"] else ()
    if content is None:
        data = parsing.from_texts(kind, pairs)
    elif pairs:
        name = pairs[0][0][:100]
        raise Invalid(f"A write takes no query parameter. Put `{name}` in the JSON body.", field=name)
    else:
        data = parsing.json_object(content)
    if path := scope["path_params"]:
        if "id" in data:
            raise Invalid("`id` is in the path already. Leave it out here.", field="id")
        data["id"] = path["id"]
    return parsing.parse(kind, data)
