"""Filters and paging, of tasks and of events."""

from tests.api.steps import ON_SHARED_BOARD, has, held, ids, refused, time_in
from tests.support.boards import open_app

pytestmark = ON_SHARED_BOARD


async def test_every_filter_narrows_the_tasks(app, admin, agent):
    human = await admin.human()
    await admin.create("a", labels=["x"], priority="high", dueAt="2040-01-01", links=[{"kind": "pr", "ref": "7"}])
    await app.pass_time(2)
    between = time_in(app, -1)
    await held(admin, agent, title="b", labels=["x", "y"], accountable=human.id, dueAt="2040-02-01")
    await admin.move(await admin.create("c", parentId="API-1"), "blocked")
    await admin.create("d", projectId=(await admin.project("WEB"))["id"])
    for query, titles in [
        ({}, "abcd"),
        ({"project": "api"}, "abc"),
        ({"status": "blocked,in_progress"}, "bc"),
        ({"assignee": agent.id}, "b"),
        ({"accountable": human.id}, "b"),
        ({"label": "x"}, "ab"),
        ({"label": "x", "status": "todo"}, "a"),
        ({"link": "7"}, "a"),
        ({"parentId": "api-1"}, "c"),
        ({"priority": "high"}, "a"),
        ({"priority": 0}, "bcd"),
        ({"ready": "true"}, "d"),
        ({"ready": "false"}, "abc"),
        ({"createdAfter": between}, "bcd"),
        ({"createdBefore": between}, "a"),
        ({"dueAfter": "2040-01-15"}, "b"),
        ({"dueBefore": "2040-01-15T00:00:00+01:00"}, "a"),
    ]:
        assert "".join(task["title"] for task in await admin.items("/tasks", limit=1, **query)) == titles, query


async def test_a_bad_parameter_is_refused_by_name(admin):
    bad = {"status": "open", "limit": 0, "cursor": "junk", "ready": "maybe", "dueAfter": "soon", "include": "all"}
    for name, value in bad.items():
        assert name in (await refused(admin.get("/tasks", **{name: value}), "validation_error")).message


async def test_paging_neither_skips_nor_repeats_while_tasks_come_and_go(admin):
    tasks = [{"title": "a", "priority": number % 3 - 1} for number in range(9)]
    made = sorted((await admin.post("/tasks/batch", tasks=tasks))["items"], key=lambda task: -task["priority"])
    page = await admin.get("/tasks", status="todo", limit=4)
    await admin.move(made[0], "canceled")
    await admin.create(priority=5)
    rest = await admin.get("/tasks", status="todo", limit=5, cursor=page["nextCursor"])
    assert (ids(page["items"] + rest["items"]), rest["nextCursor"]) == (ids(made), None)


async def test_a_page_is_capped(place):
    async with open_app(place, max_page_size=2) as app:
        admin = await app.workspace()
        await admin.project()
        await admin.post("/tasks/batch", tasks=[{"title": "a"}] * 3)
        for query in ({}, {"limit": 3}):
            assert len((await admin.get("/tasks", **query))["items"]) == 2
        assert len(await admin.items("/tasks")) == 3


async def test_events_tell_who_did_what_and_can_be_filtered(app, admin, agent):
    task = await held(admin, agent)
    await agent.move(task, "done")
    await admin.create(projectId=(await admin.project("WEB"))["id"])
    log = await admin.items("/events", limit=3)
    assert [event["seq"] for event in log] == sorted({event["seq"] for event in log})
    event = [event for event in log if event["type"] == "task_transitioned"][-1]
    has(event, projectId=task["projectId"], taskId=task["id"], actor=agent.id, owner=admin.id, at=time_in(app))
    has(event["data"], to="done", **{"from": "in_progress"})
    for query, fits in [
        ({"project": "api"}, lambda each: each["projectId"] == task["projectId"]),
        ({"task": "api-1"}, lambda each: each["taskId"] == task["id"]),
        ({"type": "task_created"}, lambda each: each["type"] == "task_created"),
        ({"actor": agent.id}, lambda each: each["actor"] == agent.id),
        ({"after": event["seq"]}, lambda each: each["seq"] > event["seq"]),
    ]:
        assert await admin.items("/events", limit=1, **query) == list(filter(fits, log)) != []
    await refused(admin.get("/events", after=log[-1]["seq"] + 1), "conflict")


async def test_events_about_principals_and_tokens_need_a_scope(admin, agent):
    auditor = await admin.human(scopes=["tasks:read", "audit:read"])
    for caller, shown in [(agent, set()), (auditor, {"principal_created", "token_created"})]:
        types = {event["type"] for event in await caller.items("/events")}
        assert {name for name in types if name.startswith(("principal", "token"))} == shown
