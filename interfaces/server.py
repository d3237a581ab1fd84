"""`callboard serve`: the board behind uvicorn, from the first start to a clean stop."""

import asyncio
import gc
import signal
import socket
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager

import structlog
import uvicorn

from ..application.board import Board
from ..domain.errors import Unavailable
from .http.app import create_app
from .http.metrics import metrics_route
from .mcp.endpoint import mcp_endpoint
from .web.app import web_routes
from .wiring import Site

_GRACE_SECONDS = 5
_BACKLOG = 4096

_log = structlog.get_logger()


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, board: Board, started: Callable[[], None]) -> None:
        super().__init__(config)
        self._board, self._started = board, started

    @contextmanager
    def capture_signals(self) -> Generator[None]:
        """uvicorn's own raises the signal again afterwards, which would kill us before the store is closed."""
        for each in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(each, self.handle_exit, each, None)
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._started()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        _log.info("stopping")
        self._board.waits.end_all()
        await super().shutdown(sockets)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from error


async def serve(site: Site, welcome: Callable[[Board, str], Awaitable[str]]) -> None:
    """`welcome` sets an empty board up, and returns what to print under the address."""
    site.configure_logs()
    host = site.settings.host
    # The port comes first: a first start that could not listen must not use up the one showing of its tokens.
    with _listen(host, site.settings.port) as listener:
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        async with site.serving() as (board, render_metrics), mcp_endpoint(board) as mcp:
            config = uvicorn.Config(
                create_app(board, mcp, metrics_route(site.settings.metrics_token, render_metrics), *web_routes(board)),
                http="httptools",
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=False,
                backlog=_BACKLOG,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=_GRACE_SECONDS,
            )
            greeting = f"callboard listening on {url}\n{await welcome(board, url)}"
            # What is alive now lives on, and a batch makes many short-lived objects: collect less often.
            gc.freeze()
            gc.set_threshold(50_000, 20, 100)
            await _Server(config, board, lambda: print(greeting, end="", flush=True)).serve([listener])
