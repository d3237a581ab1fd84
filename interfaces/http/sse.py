"""The log as server-sent events, with LF line ends."""

import structlog
from litestar.types import Send

from ...application.board import Board
from ...application.call import Call
from ...application.messages.events import ListEvents
from ...domain.errors import Invalid, Refusal
from .requests import Headers

MEDIA_TYPE = b"text/event-stream"

_HEADERS = [(b"content-type", MEDIA_TYPE), (b"cache-control", b"no-store"), (b"x-accel-buffering", b"no")]

_log = structlog.get_logger()


async def stream(board: Board, query: ListEvents, call: Call, headers: Headers, send: Send) -> None:
    async def write(chunk: bytes, more: bool = True) -> None:
        await send({"type": "http.response.body", "body": chunk, "more_body": more})

    if last := headers.get(b"last-event-id"):
        if not last.isdigit() or len(last) > 18:
            raise Invalid("Last-Event-ID must be the `seq` of an event.", field="Last-Event-ID")
        query.after = int(last)
    async with board.stream(query, call) as runs:
        await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
        await write(b": connected\n\n")
        # The status is sent, so whatever goes wrong can only end the stream. The reconnection is told why.
        try:
            async for run in runs:
                if run.framed is None:
                    run.framed = b"".join([b"id: %d\ndata: %b\n\n" % (each.record.seq, each.json) for each in run])
                await write(run.framed or b": keep-alive\n\n")
        except Refusal as refusal:
            _log.info("stream ended", code=refusal.code)
        except Exception:
            _log.exception("stream failed")
        await write(b"", more=False)
