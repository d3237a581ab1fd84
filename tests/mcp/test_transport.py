"""`/mcp` as HTTP: the bearer, the origin, the size of a request, and no sessions."""

import json

import pytest

from tests.mcp.wire import call, headers_for, initialize
from tests.support.one_engine import on_sqlite

pytestmark = on_sqlite

LIMIT = 4 * 1024 * 1024


def post(api, message, **headers):
    return api.http.post("/mcp", json=message, headers=headers_for(message) | api.headers | headers)


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
async def test_each_handshake_revision_is_served_without_a_session(live, version):
    response = await post(live, initialize(version))
    assert response.json()["result"]["protocolVersion"] == version
    assert "mcp-session-id" not in response.headers
    answer = await post(live, call(1, "board_me"), **{"MCP-Protocol-Version": version})
    assert answer.json()["result"]["isError"] is False


async def test_the_bearer_is_checked_on_each_request(live):
    agent = await live.agent()
    assert (await post(agent, call(1, "board_me"))).status_code == 200
    await live.post(f"/tokens/{agent.token_id}/revoke")
    for response in [
        await post(agent, call(2, "board_me")),
        await post(live, initialize(), Authorization="Bearer cb_wrong"),
        await live.http.post("/mcp", json=initialize()),
    ]:
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert response.json()["error"]["code"] == "unauthorized"


async def test_a_foreign_origin_is_refused(live):
    await live.project()
    for origin in ("https://example.com", "null", "http://127.0.0.1:1", f"{live.url}.example.com"):
        assert (await post(live, call(1, "board_create", title="No"), Origin=origin)).status_code == 403
    assert await live.items("/tasks") == []
    assert (await post(live, call(1, "board_me"), Origin=live.url)).status_code == 200


async def test_a_request_is_at_most_4_mib(live):
    message = call(1, "board_me")
    headers, body = headers_for(message) | live.headers, json.dumps(message).encode()

    async def chunks():
        yield body.ljust(LIMIT + 1)

    assert (await live.http.post("/mcp", content=body.ljust(LIMIT), headers=headers)).status_code == 200
    over = await live.http.post("/mcp", content=body.ljust(LIMIT + 1), headers=headers)
    assert (over.status_code, over.json()["error"]["code"]) == (413, "too_large")
    assert "4 MiB" in over.json()["error"]["message"]
    assert (await live.http.post("/mcp", content=chunks(), headers=headers)).status_code == 413
