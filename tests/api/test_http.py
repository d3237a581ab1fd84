"""The conventions of every route: errors, versions, idempotency and the order of checks."""

import asyncio
import re

import pytest

from tests.api.steps import ON_SHARED_BOARD, has, held, refused
from tests.support.api import Api
from tests.support.boards import open_app

pytestmark = ON_SHARED_BOARD


@pytest.mark.parametrize("body", [b"{", b"[]", b"null", b'{"title": "\xff"}', b'{"title": "\\ud800"}', b"[" * 100_000])
async def test_a_body_that_is_no_json_object_is_refused(admin, body):
    response = await admin.http.post("/v1/tasks", headers=admin.headers, content=body)
    assert (response.status_code, set(response.json()["error"])) == (422, {"code", "message", "details"})


async def test_an_empty_body_is_an_empty_object(agent):
    response = await agent.http.post("/v1/tasks/claim-next", headers=agent.headers)
    assert (response.status_code, response.json()) == (200, None)


async def test_an_unknown_name_is_refused_with_the_nearest(admin):
    for call, given, nearest in [
        (admin.create(prioritty=1), "prioritty", "priority"),
        (admin.create(subtasks=[{"title": "a", "due_at": None}]), "due_at", "dueAt"),
        (admin.get("/tasks", asignee="x"), "asignee", "assignee"),
    ]:
        message = (await refused(call, "validation_error")).message
        assert given in message and nearest in message
    await refused(admin.get("/nowhere"), "not_found")


async def test_ids_have_their_prefix(admin, agent):
    task, needed = await admin.create(), await admin.create()
    link = (await admin.write(task, "/links", kind="pr", ref="1"))["link"]
    edge = (await admin.write(task, "/dependencies", dependsOnId=needed["id"]))["dependency"]
    comment = (await admin.write(task, "/comments", body="a"))["comment"]
    found = [task["id"], task["projectId"], admin.id, agent.id, agent.token_id, link["id"], edge["id"], comment["id"]]
    assert " ".join(re.fullmatch(r"(\w{3})_\w+", id)[1] for id in found) == "tsk prj usr agt tok lnk dep cmt"
    assert task["id"] < needed["id"]


async def test_an_answer_with_a_task_has_its_version_as_etag(admin, agent):
    for method, path, fields in [
        ("POST", "/tasks", {"title": "a", "idempotency_key": "k"}),
        ("POST", "/tasks/API-1/links", {"kind": "pr", "ref": "1"}),
        ("POST", "/tasks", {"title": "a", "idempotency_key": "k"}),
        ("POST", "/tasks/claim-next", {}),
        ("GET", "/tasks/API-1", {}),
    ]:
        response = await agent.raw(method, path, **fields)
        assert response.headers["etag"] == f'"{response.json().get("task", response.json())["version"]}"'


async def test_if_match_is_checked_whenever_sent_and_required_where_stated(admin, agent):
    task = await held(admin, agent)
    for caller, method, path, body in [
        (admin, "PATCH", "", {"progress": "a"}),
        (admin, "POST", "/transition", {"to": "blocked"}),
        (admin, "POST", "/reclaim", {}),
        (admin, "POST", "/plans", {"summary": "a"}),
        (agent, "PATCH", "", {"title": "a"}),
    ]:
        error = await refused(caller.write(task, path, method=method, version=None, **body), "version_mismatch")
        has(error.details, currentTask=task)
    for path, body in [("/comments", {"body": "a"}), ("/lease/renew", {}), ("/transition", {"to": "done"})]:
        await refused(agent.write(task, path, version=1, **body), "version_mismatch")
    await refused(admin.post(f"/tasks/{(await admin.create())['id']}/claim", version=7), "version_mismatch")
    await refused(admin.patch("/tasks/API-1", title="a", version="new"), "validation_error")
    has(await admin.patch("/tasks/API-1", title="a", version=f'"{task["version"]}"'), title="a")
    has(await agent.write(task, method="PATCH", progress="a", statusMessage="b"), progress="a", statusMessage="b")


async def test_a_key_gives_the_first_success_again(admin, agent, rival):
    await refused(agent.create(parentId="API-9", idempotency_key="k"), "not_found")
    first, *repeats = await asyncio.gather(*(agent.create(priority=1, idempotency_key="k") for _ in range(5)))
    await admin.edit(first, title="Changed")
    same_principal = await admin.token(agent.id, ["tasks:write"])
    repeats.append(await same_principal.post("/tasks", priority=1, title="A task", idempotency_key="k"))
    assert repeats == [first] * 5
    await refused(agent.create(priority=2, idempotency_key="k"), "idempotency_mismatch")
    await refused(agent.claim_next(idempotency_key="k"), "idempotency_mismatch")
    has(await rival.create(priority=1, idempotency_key="k"), number=2)


async def test_a_key_outlives_a_restart_but_not_its_retention(place):
    async with open_app(place) as app:
        admin = await app.workspace()
        await admin.project()
        task = await admin.create(idempotency_key="k")
    async with open_app(place, idempotency_retention=1000) as app:
        admin = Api(app.http, admin.secret)
        assert await admin.create(idempotency_key="k") == task
        await app.pass_time(1001)
        await app.board.background.prune_idempotency()
        has(await admin.create(idempotency_key="k"), number=2)


async def test_checks_run_in_order(admin, agent):
    task, reader = await held(admin, agent), await admin.agent(scopes=["tasks:read"])
    await agent.move(task, "blocked", idempotency_key="used")
    request = {"caller": Api(admin.http, "cb_wrong"), "id": "API-9", "to": "nowhere"}
    request |= {"idempotency_key": "used", "leaseToken": "old", "version": 99}
    for code, mend in [
        ("unauthorized", {"caller": reader}),
        ("validation_error", {"to": "failed"}),
        ("forbidden", {"caller": agent}),
        ("not_found", {"id": "API-1"}),
        ("idempotency_mismatch", {"idempotency_key": None}),
        ("lease_lost", {"leaseToken": task["lease"]["token"]}),
        ("version_mismatch", {"version": None}),
        ("invalid_transition", {}),
    ]:
        fields = dict(request)
        await refused(fields.pop("caller").post(f"/tasks/{fields.pop('id')}/transition", **fields), code)
        request |= mend


async def test_a_replay_shows_nothing_of_a_project_that_the_token_does_not_see(admin, agent):
    await admin.create()
    await agent.claim_next(idempotency_key="claim")
    await agent.create(idempotency_key="create")
    narrow = await admin.token(
        agent.id, ["tasks:write", "tasks:claim"], projectIds=[(await admin.project("WEB"))["id"]]
    )
    assert "API-" not in (await narrow.raw("POST", "/tasks/claim-next", idempotency_key="claim")).text
    assert "API-" not in (await narrow.raw("POST", "/tasks", title="A task", idempotency_key="create")).text
