"""The REST routes. Each reads its message from the request, hands it to the board, and sends the answer."""

from functools import partial
from typing import Any, cast

from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, HTTPScope, Method, Receive, Scope, Send

from ...application.board import Board
from ...application.call import Call
from ...application.messages.audit import ExportAuditLog
from ...application.messages.base import Message
from ...application.messages.events import ListEvents
from ..routes import ROUTES
from . import budget, lines, requests, responses, sse
from .responses import Json


async def _handle(board: Board, kind: type[Message[Any]], scope: Scope, receive: Receive, send: Send) -> None:
    headers, writes = dict(scope["headers"]), cast(HTTPScope, scope)["method"] != "GET"
    try:
        actor = await board.authenticate(requests.bearer(headers), for_command=writes)
        with budget.holding(actor.token_id, headers) as grow:
            message = requests.message(
                kind, scope, await requests.body(headers, receive, grow=grow) if writes else None
            )
            key, version = requests.idempotency_key(headers), requests.expected_version(headers)
            call = Call(actor, key, version, partial(requests.hang_up, receive))
            if isinstance(message, ListEvents) and sse.MEDIA_TYPE in headers.get(b"accept", b""):
                return await sse.stream(board, message, call, headers, send)
            if isinstance(message, ExportAuditLog):
                return await lines.stream(await board.audit_log(message, call), send)
            answer = await board.answer(message, call)
        response = Json(answer.body, headers=responses.etag(answer.task_version))
        if not writes:
            with budget.answering(actor.token_id, len(answer.body)):
                return await response(scope, receive, send)
    except Exception as error:
        response = responses.refused(error)
    return await response(scope, receive, send)


def route(method: str, path: str, endpoint: ASGIApp) -> HTTPRouteHandler:
    """Messages do their own validation and encoding, so Litestar routes and then hands the request over.

    It does so by middleware, as its ASGI routes take no path parameters, and calling a handler costs more.
    """

    async def unreached() -> None: ...

    def hand_over(app: ASGIApp) -> ASGIApp:
        return endpoint

    path = path.replace("{id}", "{id:str}")
    return HTTPRouteHandler(path, http_method=cast(Method, method), middleware=[hand_over])(unreached)


def handlers(board: Board) -> list[HTTPRouteHandler]:
    return [route(method, path, partial(_handle, board, message)) for method, path, message in ROUTES]
