"""What an import does to a board, the first time and again."""

import json

import pytest

from callboard.domain import limits
from callboard.interfaces.client import BoardError
from callboard.interfaces.transfer.sending import Import
from tests.support.api import refusal
from tests.transfer.moving import bead, counts, jsonl, read


async def test_tasks_arrive_with_their_past_and_only_open_work_is_ready(mover, admin):
    comment = {"text": "Seen", "created_at": "2025-01-03T00:00:00Z"}
    times = {"created_at": "2025-01-01T08:00:00Z", "updated_at": "2025-01-05T08:00:00Z"}
    text = jsonl(
        bead("waits", blocks=["started", "closed"]),
        bead("started", status="in_progress", assignee="kim", priority=1, labels=["ui"], comments=[comment], **times),
        bead("closed", status="closed", close_reason="Shipped"),
        bead("deferred", status="deferred"),
        bead("under deferred", parent="deferred"),
        bead("later", defer_until="2031-01-01T00:00:00Z"),
        bead("epic"),
        bead("finished part", parent="epic", status="closed"),
    )
    assert counts(await mover.load(text)) == (8, 0, 0)
    board = await mover.board()
    started = board["started"]
    assert (started["status"], started["assignee"], started["lease"]) == ("todo", None, None)
    assert (started["createdAt"], started["updatedAt"]) == ("2025-01-01T08:00:00.000Z", "2025-01-05T08:00:00.000Z")
    assert (started["priority"], started["labels"], started["key"]) == (1, ["ui"], "API-2")
    assert [(each["body"], each["createdAt"]) for each in started["comments"]] == [("Seen", "2025-01-03T00:00:00.000Z")]
    assert board["waits"]["dependsOn"] == [started["id"], board["closed"]["id"]]
    assert (board["closed"]["status"], board["closed"]["statusMessage"]) == ("done", "Shipped")
    assert board["finished part"]["parentId"] == board["epic"]["id"]
    assert [task["id"] for task in await admin.items("/tasks", link="started")] == [started["id"]]
    assert await mover.ready() == {"started", "epic"}
    await admin.move(started, "done")
    assert await mover.ready() == {"waits", "epic"}


async def test_a_dry_run_tells_the_result_and_changes_nothing(mover, monkeypatch):
    monkeypatch.setattr(limits, "BATCH", 2)
    await mover.load(jsonl(bead("a")))
    text = jsonl(bead("a"), bead("b", blocks=["a", "gone"]), *(bead(id, parent="b") for id in "cde"))
    before = await mover.events()
    foreseen = await mover.load(text, dry_run=True)
    assert await mover.events() == before
    assert counts(foreseen) == (4, 1, 0)
    assert await mover.load(text) == foreseen


async def test_a_second_run_adds_what_is_missing_and_overwrites_nothing(mover, admin):
    await mover.load(jsonl(bead("a"), bead("b"), bead("c")))
    board = await mover.board()
    await admin.edit(board["a"], title="renamed here")
    await admin.move(board["c"], "done")
    before = await mover.board()
    again = [bead("a", status="closed"), bead("b", title="renamed there", blocks=["d"]), bead("c")]
    report = await mover.load(jsonl(*again, bead("d", blocks=["a"]), bead("e", parent="c")))
    after = await mover.board()
    assert counts(report) == (2, 3, 0)
    assert {title: after[title] for title in before} == before
    assert (after["d"]["dependsOn"], after["e"]["parentId"]) == ([board["a"]["id"]], None)
    assert report.warnings == [
        "line 2 (b): taken to be API-2, whose text differs and is left as it is",
        "line 2 (b): is API-2 already, and is left without 1 of its dependencies",
        "line 5 (e): is open, but its parent is done on the board; it arrives without a parent",
    ]


def task_master(title):
    return json.dumps({"tasks": [{"id": 1, "title": title, "subtasks": [{"id": 1, "title": "Write tests"}]}]})


def github(title, day):
    return json.dumps([{"number": 1, "title": title, "state": "OPEN", "createdAt": f"2025-01-0{day}T10:00:00Z"}])


async def test_the_same_id_in_another_file_is_another_task(mover):
    pairs = [
        ("id,title,created\n1,Paint,2025-01-01\n", "id,title,created\n1,Plumb,2025-01-01\n"),
        (task_master("Build"), task_master("Sell")),
        (github("Crash", 1), github("Hang", 2)),
        (
            jsonl(bead("bd-1", title="Here", created_at="2025-01-01T10:00:00Z")),
            jsonl(bead("bd-1", title="There", created_at="2025-01-02T10:00:00Z")),
        ),
    ]
    for first, second in pairs:
        rows = (await mover.load(first)).created
        report = await mover.load(second)
        assert counts(report) == (rows, 0, 0)
        assert "came from a different task with this id" in report.warnings[0]
        for text in (first, second):
            again = await mover.load(text)
            assert (counts(again), again.warnings) == ((0, rows, 0), [])
    assert counts(await mover.load(github("Crash, retitled", 1))) == (0, 1, 0)


async def test_a_twin_is_reported_and_a_source_name_keeps_it_apart(mover, admin):
    await mover.load("id,title,description\n1,Set up,The server\n")
    twin = "id,title,description\n1,Set up,The shop\n"
    assert (await mover.load(twin)).warnings == ["line 2: taken to be API-1, whose text differs and is left as it is"]
    assert counts(await mover.load(twin, source="shop")) == (1, 0, 0)
    await admin.project("WEB")
    assert counts(await mover.load(twin, "WEB")) == (1, 0, 0)


async def test_an_interrupted_import_shows_no_task_as_ready_too_soon_and_resumes(mover, admin, monkeypatch):
    monkeypatch.setattr(limits, "BATCH", 2)
    text = jsonl(
        bead("epic"),
        bead("shut", parent="epic", status="closed"),
        *(bead(f"shut {n}", parent="shut", status="closed") for n in range(2)),
        bead("a"),
        bead("a1", parent="a", blocks=["b1"]),
        bead("a2", parent="a"),
        bead("b"),
        bead("b1", parent="b"),
        bead("b2", parent="b", blocks=["a2"]),
        bead("paused", status="deferred"),
        *(bead(f"paused {n}", parent="paused") for n in range(2)),
    )
    finally_ready, held = {"epic", "a2", "b1"}, set()
    for calls in range(1, len(Import.of(read(text)).calls) + 1):
        await mover.load(text, calls=calls)
        board, ready = await mover.board(), await mover.ready()
        assert ready <= finally_ready
        assert "epic" not in ready or "shut 1" in board
        held |= {entry["taskTitle"] for entry in await admin.items("/inbox")}
    assert (ready, len(board), held) == (finally_ready, 13, {"epic", "a", "b", "paused"})
    assert [entry["taskTitle"] for entry in await admin.items("/inbox")] == ["paused"]
    assert "deferred" in board["paused"]["statusMessage"]
    assert counts(await mover.load(text)) == (0, 13, 0)


async def test_an_imported_parent_rolls_up_when_its_last_subtask_is_finished_here(mover, admin):
    await mover.load(jsonl(bead("epic"), bead("old", parent="epic", status="closed"), bead("new", parent="epic")))
    await admin.move((await mover.board())["new"], "done")
    assert (await mover.board())["epic"]["status"] == "done"


async def test_a_deep_tree_is_kept_with_a_raised_max_depth(mover):
    report = await mover.load(jsonl(*(bead(f"d{n}", parent=n and f"d{n - 1}") for n in reversed(range(9)))))
    board = await mover.board()
    assert report.warnings == ["line 9 (d0): `maxDepth` is raised to 8, the depth of its tree"]
    assert (board["d8"]["parentId"], board["d8"]["maxDepth"], await mover.ready()) == (board["d7"]["id"], 8, {"d8"})


async def test_importing_needs_the_admin_scope_and_a_project(mover, admin):
    human = await admin.human()
    assert (await refusal(human.post("/projects/API/import", tasks=[]))).code == "forbidden"
    with pytest.raises(BoardError, match="not_found"):
        await mover.load("", "NONE")


def draft(ref, **fields):
    return {"title": ref, "source": {"ref": ref}, **fields}


async def test_the_board_checks_a_call_itself_and_keeps_nothing_of_a_refused_one(mover, admin):
    foreign = await admin.create(projectId=(await admin.project("WEB"))["id"])
    before = await mover.events()
    for tasks, code, named in [
        ([draft("a", dependsOn=[1]), draft("b", dependsOn=[0])], "cycle", "API-1"),
        ([draft("a"), draft("b", parentPosition=0, dependsOn=[0])], "cycle", "API-2"),
        ([draft("a", maxDepth=0), draft("b", parentPosition=0)], "validation_error", "maxDepth"),
        ([draft("a", parentPosition=0)], "validation_error", "parentPosition"),
        ([draft("a", dependsOn=[1])], "validation_error", "dependsOn"),
        ([draft("a"), draft("a")], "validation_error", "source"),
        ([draft("a", subtasks=[{"title": "b"}])], "validation_error", "subtasks"),
        ([draft("a", comments=[{"body": "Yes", "kind": "answer"}])], "validation_error", "replyTo"),
        ([draft("a", artifacts=[{"name": "n", "mediaType": "m", "content": {}}])], "validation_error", "content"),
        ([draft("a", parentId=foreign["id"])], "validation_error", "another project"),
        ([draft("a", dependsOn=[foreign["id"]])], "validation_error", "another project"),
        ([draft(str(n)) for n in range(1001)], "validation_error", "1000"),
    ]:
        refused = await refusal(admin.post("/projects/API/import", tasks=tasks))
        assert refused.code == code and named in refused.message, refused
    assert await mover.events() == before
