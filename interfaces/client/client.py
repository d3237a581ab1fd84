"""Sends messages to a board over REST."""

import asyncio
import random
import secrets
import time
from collections.abc import AsyncIterator
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from ...application.messages.base import Command, Message, Paged, answer_type
from ...projections.views import ErrorBody, Page
from ..routes import ROUTES
from .errors import BoardError, Unreachable

R = TypeVar("R")

_ROUTES = {route.message: route for route in ROUTES}
_ANSWER_SECONDS = 30
_PASSING = (502, 503, 504)


class Client:
    """`patience` is how many seconds a call is retried for while the board is down or overloaded."""

    def __init__(
        self, url: str, token: str, *, patience: float = 10, transport: httpx.AsyncBaseTransport | None = None
    ) -> None:
        self.url, self.patience = url.rstrip("/"), patience
        self.http = httpx.AsyncClient(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}"},
            limits=httpx.Limits(max_connections=None),
            transport=transport,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.http.aclose()

    async def send(self, message: Message[R], *, version: int | None = None, key: str | None = None) -> R:
        """`version` is the task's expected version. A write without a `key` gets a fresh one for its retries."""
        body = await self.send_raw(message, version=version, key=key)
        return msgspec.json.decode(body, type=answer_type(type(message)))

    async def send_raw(self, message: Message[Any], *, version: int | None = None, key: str | None = None) -> bytes:
        """As `send`, answering with the JSON as it came."""
        request = self.request_for(message, version, key)
        give_up_at, pause = None, 0.05
        while True:
            try:
                response = await self.http.send(request)
            except httpx.TransportError as error:
                failure = Unreachable(f"No answer from {self.url}: {str(error) or type(error).__name__}")
                wait = random.uniform(pause / 2, pause)
            else:
                if response.status_code == 200:
                    return response.content
                failure = error_of(response)
                if response.status_code not in _PASSING:
                    raise failure
                asked = response.headers.get("Retry-After", "")
                wait = int(asked) if asked.isdecimal() else pause
            give_up_at = give_up_at or time.monotonic() + self.patience
            if time.monotonic() + wait > give_up_at:
                raise failure
            await asyncio.sleep(wait)
            pause = min(pause * 2, 1)

    async def items(self, query: Paged[Page[R]]) -> AsyncIterator[R]:
        """Every item of a list, page after page."""
        while True:
            page = await self.send(query)
            for item in page.items:
                yield item
            if page.next_cursor is None:
                return
            query = msgspec.structs.replace(query, cursor=page.next_cursor)

    def request_for(self, message: Message[Any], version: int | None = None, key: str | None = None) -> httpx.Request:
        method, path, _ = _ROUTES[type(message)]
        fields: dict[str, Any] = msgspec.to_builtins(message)
        if "{id}" in path:
            path = path.format(id=quote(fields.pop("id"), safe=""))
        timeout = _ANSWER_SECONDS + fields.get("waitSeconds", 0)
        if not isinstance(message, Command):
            return self.http.build_request(method, path, params=fields, timeout=timeout)
        headers = {
            b"Content-Type": b"application/json",
            b"Idempotency-Key": (key or secrets.token_hex(16)).encode(),
        }
        if version is not None:
            headers[b"If-Match"] = b"%d" % version
        return self.http.build_request(
            method, path, content=msgspec.json.encode(fields), headers=headers, timeout=timeout
        )


def error_of(response: httpx.Response) -> BoardError:
    try:
        error = msgspec.json.decode(response.content, type=ErrorBody).error
    except msgspec.DecodeError:
        message = f"{response.url.netloc.decode()} answered {response.status_code}, and not as a Callboard does."
        return BoardError(response.status_code, "unavailable", message)
    return BoardError(response.status_code, error.code, error.message, error.details)
