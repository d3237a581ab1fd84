"""Which board a command reaches, and the commands that need direct access."""

import http.server
import socket
import threading

import pytest

from tests.cli.shell import Shell
from tests.support.one_engine import on_sqlite


@pytest.fixture
def closed_url():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


async def test_a_board_is_set_up_and_used_with_no_server(place):
    shell, flags = Shell(), place.flags()
    founded = await shell.json("init", "--name", "ada", *flags)
    assert list(founded) == ["workspace", "principal", "token", "secret"]
    assert (founded["workspace"]["id"], founded["principal"]["name"]) == ("default", "ada")
    assert (await shell.failure("init", "--name", "eve", *flags)).startswith("conflict: ")
    ada = Shell(CALLBOARD_TOKEN=founded["secret"], **{f"CALLBOARD_{flags[0][2:].upper()}": flags[1]})
    await ada.json("project", "create", "--key", "API", "--name", "API")
    assert (await ada.json("task", "add", "Direct"))["key"] == "API-1"
    other = await ada.json("workspace", "create", "--name", "research")
    assert (await ada.json("task", "list", "--token", other["secret"]))["items"] == []


@on_sqlite
async def test_a_token_is_recovered_only_by_a_person_who_confirms(place):
    shell = Shell(CALLBOARD_DATA=str(place.data))
    await shell.json("init", "--name", "ada")
    assert "terminal" in await shell.failure("token", "recover", stdin=b"y\n")
    assert (await shell.run("token", "recover", stdin=b"n\n", terminal=True)).status == 1
    shown = await shell.screen("token", "recover", stdin=b"y\n")
    (secret,) = [word for word in shown.split() if word.startswith("cb_")]
    made = (await shell.json("events", "--type", "token_created", "--token", secret))["items"]
    assert [event["data"].get("recovered", False) for event in made] == [False, True]


async def test_a_wrong_folder_is_not_made_into_a_board(tmp_path):
    for words in (["me", "--token", "cb_x"], ["workspace", "create", "--name", "w"]):
        assert "There is no board in" in await Shell().failure(*words, "--data", tmp_path / "typo")
    assert list(tmp_path.iterdir()) == []


@on_sqlite
async def test_options_go_on_either_side_and_beat_the_environment(live, shared_server, closed_url, tmp_path):
    flags = ["--url", live.url, "--token", live.secret, "--json"]
    wrong = Shell(CALLBOARD_URL=closed_url, CALLBOARD_DATA=str(tmp_path), CALLBOARD_TOKEN="cb_wrong")
    for words in ([*flags, "task", "list"], ["task", *flags, "list"], ["task", "list", *flags]):
        assert await wrong.json(*words, terminal=True) == {"items": [], "nextCursor": None}
    wrong = wrong.having(CALLBOARD_DB=closed_url.replace("http", "postgresql"))
    direct = await wrong.json("me", "--data", shared_server.place.data, "--token", live.secret)
    assert direct["principal"]["id"] == live.id


@on_sqlite
async def test_a_token_for_this_machine_does_not_go_by_a_proxy(shell, closed_url):
    behind = shell.having(http_proxy=closed_url, no_proxy="", NO_PROXY="")
    assert (await behind.json("me"))["principal"]["name"] == "admin"


async def test_what_cannot_be_reached_is_explained(closed_url, tmp_path):
    shell = Shell(CALLBOARD_URL=closed_url, CALLBOARD_TOKEN="cb_x")
    for words, expected in [
        (["me"], f"unavailable: No answer from {closed_url}"),
        (["me", "--url", "board:8787"], "validation_error: --url or CALLBOARD_URL"),
        (["me", "--url", "http://127.0.0.1:99999"], "validation_error: --url or CALLBOARD_URL"),
        (["me", "--url", ""], "validation_error: Invalid value for '--url'"),
        (["me", "--url", closed_url, "--data", tmp_path], "validation_error: --url names a server"),
        (["me", "--token", "cb_\nü"], "unauthorized: The token has characters"),
        (["init", "--name", "ada"], "validation_error: This command opens the store itself"),
        (["mcp", "--data", tmp_path], "validation_error: This command needs a running server"),
    ]:
        assert (await shell.failure(*words)).startswith(expected)
    assert "CALLBOARD_TOKEN" in await Shell(CALLBOARD_URL=closed_url).failure("me")


async def test_another_kind_of_server_is_not_taken_for_a_board():
    class Pages(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n<html>")

    with http.server.HTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            printed = await Shell().failure("me", "--token", "cb_x", "--url", f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
    assert printed.startswith("unavailable: ")


@pytest.mark.parametrize("command", ["backup", "audit export", "export --project API --output"])
async def test_no_output_takes_the_place_of_the_store(tmp_path, command):
    shell = Shell(CALLBOARD_DATA=str(tmp_path))
    shell = shell.having(CALLBOARD_TOKEN=(await shell.json("init", "--name", "ada"))["secret"])
    await shell.json("project", "create", "--key", "API", "--name", "API")
    assert "a file of the board itself" in await shell.failure(*command.split(), tmp_path / "callboard.db")
    assert (await shell.json("me"))["principal"]["name"] == "ada"


@pytest.mark.parametrize("command", ["audit export", "export --project API --output"])
async def test_no_export_from_a_server_takes_the_place_of_a_store(shell, tmp_path, command):
    (store := tmp_path / "callboard.db").write_bytes(b"a board")
    for name in ("callboard.db", "callboard.db-wal", "config.json"):
        assert "a file of the board itself" in await shell.failure(*command.split(), tmp_path / name)
    assert (list(tmp_path.iterdir()), store.read_bytes()) == ([store], b"a board")
