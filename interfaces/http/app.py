"""The Litestar application."""

from functools import cache
from typing import Any

import msgspec
from litestar import Litestar, Request, Response, get
from litestar.exceptions import HTTPException, MethodNotAllowedException, NotFoundException
from litestar.types import ASGIApp, ControllerRouterHandler

from ...application.board import Board
from ...domain import limits
from ...domain.errors import Invalid, MethodNotAllowed, NotFound
from . import openapi, requests, responses, rest
from .request_log import with_request_log


def _on_error(request: Request[Any, Any, Any], error: Exception) -> Response[bytes]:
    allow: list[responses.Header] = []
    if isinstance(error, NotFoundException):
        error = NotFound("There is no such route. /v1/openapi.json lists them all.")
    elif isinstance(error, MethodNotAllowedException):
        methods = (error.headers or {}).get("allow", "")
        error, allow = MethodNotAllowed(f"This route takes only {methods}."), [(b"allow", methods.encode())]
    elif isinstance(error, HTTPException) and error.status_code < 500:
        error = requests.too_large(limits.REQUEST_BYTES) if error.status_code == 413 else Invalid(error.detail)
    refusal = responses.refused(error, allow)
    headers = {name.decode(): value.decode() for name, value in refusal.headers}
    return Response(refusal.body, status_code=refusal.status, headers=headers, media_type="application/json")


@cache
def _openapi() -> bytes:
    return msgspec.json.encode(openapi.document())


def create_app(board: Board, *more: ControllerRouterHandler) -> ASGIApp:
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
        exception_handlers={Exception: _on_error},
        request_max_body_size=limits.REQUEST_BYTES,
        openapi_config=None,
        logging_config=None,
    )
    return with_request_log(app)
