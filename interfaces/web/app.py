"""The web board's routes."""

from functools import partial

from litestar import HttpMethod
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, ControllerRouterHandler

from ...application.board import Board
from ...application.logins import Logins
from ..http.rest import route
from . import assets, endpoint, live
from .pages import actions, agents, boards, editing, inbox, login, projects, stats, task

_ASSETS = "/ui/static/{edition:str}/{name:str}"
PAGES: list[tuple[str, str, endpoint.View]] = [
    ("GET", "/", boards.board),
    ("GET", "/list", boards.table),
    ("GET", "/tasks/new", editing.new),
    ("POST", "/tasks/new", editing.create),
    ("GET", "/tasks/{id}", task.show),
    ("GET", "/tasks/{id}/edit", editing.edit),
    ("POST", "/tasks/{id}/edit", editing.save),
    ("GET", "/tasks/{id}/artifacts/{artifact:str}", task.artifact),
    ("GET", "/inbox", inbox.show),
    ("GET", "/agents", agents.show),
    ("GET", "/agents/new", agents.new),
    ("POST", "/agents/new", agents.create),
    ("GET", "/stats", stats.show),
    ("GET", "/settings", projects.settings),
    ("POST", "/settings", projects.save),
    ("GET", "/projects/new", projects.new),
    ("POST", "/projects/new", projects.create),
    ("POST", "/ui/bulk", actions.bulk),
    ("POST", "/ui/do/{action:str}", actions.act),
    ("GET", "/ui/live", live.follow),
    ("POST", "/ui/logout", login.log_out),
]


def _around(paths: set[str]) -> list[str]:
    """Patterns for all other addresses.

    One catch-all is not enough: the router follows a path with parameters part by part, and never turns back.
    """
    split = [path.replace("{id}", "{id:str}").split("/") for path in paths if "{" in path]
    starts = {"/".join(parts[:end]) for parts in split for end in range(1, len(parts) + 1)}
    halfway = starts - {"", *map("/".join, split)}
    before_a_parameter = {start.rpartition("/")[0] for start in starts if start.endswith("}")}
    return sorted([*halfway, *(start + "/{rest:path}" for start in starts - before_a_parameter)])


def web_routes(board: Board) -> list[ControllerRouterHandler]:
    logins = Logins(board.store, board.writer.chore, board.authenticator, board.clock)

    # For every method, as any other would be told 405 about an address that does not exist.
    @HTTPRouteHandler(_around({_ASSETS, *(path for _, path, _ in PAGES)}), http_method=list(HttpMethod))
    async def no_page() -> ASGIApp:
        return partial(endpoint.no_page, board, logins)

    return [
        no_page,
        route("GET", _ASSETS, assets.serve),
        *(route(method, "/ui/login", partial(login.handle, board, logins)) for method in ("GET", "POST")),
        *(route(method, path, partial(endpoint.handle, board, logins, view)) for method, path, view in PAGES),
    ]
