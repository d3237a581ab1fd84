"""The Litestar application."""

from functools import cache, partial
from typing import Any

import msgspec
from litestar import Litestar, Request, Response, get
from litestar.exceptions import HTTPException, MethodNotAllowedException, NotFoundException
from litestar.types import ASGIApp, ControllerRouterHandler, Receive, Scope, Send

from ...application.board import Board
from ...domain import limits
from ...domain.errors import Invalid, MethodNotAllowed, NotFound
from . import openapi, requests, responses, rest
from .request_log import with_request_log


class _HandOver(Response[None]):
    """Litestar's exception handlers cannot await, but it does await what their response turns into."""

    def __init__(self, answer: ASGIApp) -> None:
        self.answer = answer

    def to_asgi_response(self, *_: Any, **__: Any) -> Any:
        return self.answer


def _refused(error: Exception) -> responses.Json:
    allow: list[responses.Header] = []
    if isinstance(error, NotFoundException):
        error = NotFound("There is no such route. /v1/openapi.json lists them all.")
    elif isinstance(error, MethodNotAllowedException):
        methods = (error.headers or {}).get("allow", "")
        error, allow = MethodNotAllowed(f"This route takes only {methods}."), [(b"allow", methods.encode())]
    elif isinstance(error, HTTPException) and error.status_code < 500:
        error = requests.too_large(limits.REQUEST_BYTES) if error.status_code == 413 else Invalid(error.detail)
    return responses.refused(error, allow)


async def _or_refuse(answer: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    try:
        await answer(scope, receive, send)
    except Exception as error:
        await _refused(error)(scope, receive, send)


@cache
def _openapi() -> bytes:
    return msgspec.json.encode(openapi.document())


def create_app(board: Board, *more: ControllerRouterHandler, not_found: ASGIApp | None = None) -> ASGIApp:
    """`not_found` answers an address that matches no route. What it raises is refused as in REST."""

    def on_error(request: Request[Any, Any, Any], error: Exception) -> _HandOver:
        if not_found and isinstance(error, NotFoundException):
            return _HandOver(partial(_or_refuse, not_found))
        return _HandOver(_refused(error))

    @get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @get("/readyz")
    async def readiness() -> dict[str, str]:
        await board.check_ready()
        return {"status": "ok"}

    @get("/v1/openapi.json", media_type="application/json")
    async def description() -> bytes:
        return _openapi()

    app = Litestar(
        [health, readiness, description, *rest.handlers(board), *more],
        exception_handlers={Exception: on_error},
        request_max_body_size=limits.REQUEST_BYTES,
        openapi_config=None,
        logging_config=None,
    )
    return with_request_log(app)
