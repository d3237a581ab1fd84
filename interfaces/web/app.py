"""The web board's routes."""

from functools import partial

from litestar.types import ASGIApp, ControllerRouterHandler

from ...application.board import Board
from ...application.logins import Logins
from ..http.app import create_app
from ..http.rest import route
from . import assets, endpoint, live
from .pages import actions, agents, boards, editing, inbox, login, projects, stats, task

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
    ("GET", "/projects", projects.show),
    ("GET", "/projects/new", projects.new),
    ("POST", "/projects/new", projects.create),
    ("POST", "/ui/bulk", actions.bulk),
    ("POST", "/ui/do/{action:str}", actions.act),
    ("GET", "/ui/live", live.follow),
    ("POST", "/ui/logout", login.log_out),
]


def with_web(board: Board, *more: ControllerRouterHandler) -> ASGIApp:
    """The HTTP application, with the pages beside REST and `more`."""
    logins = Logins(board.store, board.writer.chore, board.authenticator, board.clock)
    return create_app(
        board,
        *more,
        route("GET", "/ui/static/{edition:str}/{name:str}", assets.serve),
        *(route(method, "/ui/login", partial(login.handle, board, logins)) for method in ("GET", "POST")),
        *(route(method, path, partial(endpoint.handle, board, logins, view)) for method, path, view in PAGES),
        not_found=partial(endpoint.no_page, board, logins),
    )
