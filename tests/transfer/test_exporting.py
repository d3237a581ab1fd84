"""An export, and its way back."""

import csv
import io
import json

from callboard.interfaces.transfer import calls
from tests.transfer.moving import Mover, bead, counts, jsonl

IDS = ("id", "workspaceId", "projectId", "taskId", "key", "version")


NOT_ASSIGNED = "line 2, line 8, line 10 and 1 more: the assignee is not set; a new task has it in its metadata only"


def comparable(board):
    """Without what a copy has of its own: ids, versions, and the link to its original."""
    names = {task["id"]: title for title, task in board.items()}
    names |= {each["id"]: each["body"] for task in board.values() for each in task["comments"]}

    def plain(value):
        if isinstance(value, dict):
            return {name: each if name == "ref" else plain(each) for name, each in value.items() if name not in IDS}
        if isinstance(value, list):
            return [plain(each) for each in value if "callboard:tsk_" not in str(each)]
        return names.get(value, value)

    return plain(board)


async def fill(admin):
    first = await admin.create(
        "=First",
        description='Line\r\n\u2028two, "quoted" ',
        priority=-5,
        labels=["a,b", "认证"],
        dueAt="2031-01-01",
        metadata={"empty": "", "deep": [1]},
        requiredTools=["git"],
        assignee=admin.id,
        subtasks=[{"title": "Done"}, {"title": "Canceled"}, {"title": "Open", "notBefore": "2031-01-01"}],
    )
    await admin.move({"id": "API-2", "lease": None}, "done", message="+1 shipped")
    await admin.move({"id": "API-3", "lease": None}, "canceled")
    asked = await admin.create("Asked", links=[{"kind": "task", "ref": first["id"]}], completionBehavior="needs_review")
    question = await admin.write(asked, "/comments", kind="question", body="Which?")
    await admin.write(asked, "/comments", kind="answer", body="That", replyTo=question["comment"]["id"])
    await admin.write(asked, "/comments", kind="question", body="Sure?")
    for text in ("one", "two"):
        await admin.write(asked, "/artifacts", name="log", mediaType="text/plain", content={"text": text})
    await admin.write(first, "/dependencies", dependsOnId=asked["id"])
    for title, last in (("Failed", "failed"), ("Review", "in_review"), ("Blocked", "blocked")):
        task = await admin.create(title, subtasks=[{"title": "Left open"}] * (last == "failed"))
        await admin.move(task, "in_progress")
        await admin.move(task, last, message="Why", progress="Half")


async def test_an_export_imports_again_to_the_same_board(mover, admin):
    await fill(admin)
    await admin.project("COPY")
    text, board = await mover.dump(), await mover.board()
    report = await mover.load(text, "COPY")
    assert (counts(report), report.warnings) == ((9, 0, 0), [])
    copy = await mover.board("COPY")
    assert comparable(copy) == comparable(board)
    assert [each["version"] for each in copy["Asked"]["artifacts"]] == [1, 2]
    assert await mover.ready("COPY") == await mover.ready()
    before = await mover.events()
    for project in ("API", "COPY"):
        for again, warnings in ((text, []), (await mover.dump(format="csv"), [NOT_ASSIGNED])):
            report = await mover.load(again, project)
            assert (counts(report), report.warnings) == ((0, 9, 0), warnings)
    assert await mover.events() == before


async def test_csv_holds_no_formula_and_imports_back(mover, admin):
    await fill(admin)
    await admin.project("COPY")
    text = await mover.dump(format="csv")
    rows = list(csv.reader(io.StringIO(text, newline="")))
    assert len(rows) == 10
    assert not [cell for row in rows for cell in row if cell.startswith(("=", "+", "-", "@"))]
    report = await mover.load(text, "COPY")
    assert (counts(report), report.warnings) == ((9, 0, 0), [NOT_ASSIGNED])
    carried = ("description", "status", "statusMessage", "priority", "labels", "parentId", "dependsOn", "dueAt")
    original, copy = [
        {title: [task[name] for name in (*carried, "notBefore", "createdAt")] for title, task in board.items()}
        for board in (comparable(await mover.board()), comparable(await mover.board("COPY")))
    ]
    assert copy == original


async def test_in_another_workspace_held_work_is_free_and_strangers_are_left_out(app, mover, admin):
    agent = await admin.agent()
    await agent.claim(await admin.create("Held"))
    await admin.create("Reserved", assignee=agent.id)
    other = Mover(app, await app.workspace("other"))
    await other.api.project()
    async with other.client:
        report = await other.load(await mover.dump())
        board = await other.board()
    assert report.warnings == [f"line 2: arrives unassigned, as this token cannot assign it to {agent.id}"]
    assert {(each["status"], each["assignee"], each["accountable"]) for each in board.values()} == {
        ("todo", None, other.api.id)
    }


async def test_pages_of_tasks_and_of_attachments_are_followed(mover, admin, monkeypatch):
    monkeypatch.setattr(calls, "CALL_BYTES", 1_000_000)
    comments = [{"text": f"Comment {n}"} for n in range(1001)]
    await mover.load(jsonl(bead("b0", comments=comments), *(bead(f"b{n}", priority=n % 5) for n in range(1, 201))))
    for letter in "abc":
        await admin.post(
            "/tasks/API-1/artifacts", name="log", mediaType="text/plain", content={"text": letter * 600_000}
        )
    text = await mover.dump()
    assert [json.loads(line)["number"] for line in text.splitlines()] == list(range(1, 202))
    await admin.project("COPY")
    for _ in range(2):
        await mover.load(text.splitlines()[0], "COPY")
        copy = (await mover.board("COPY"))["b0"]
        assert [each["body"] for each in copy["comments"]] == [each["text"] for each in comments]
        assert [(each["version"], each["content"]["text"][0]) for each in copy["artifacts"]] == list(
            enumerate("abc", 1)
        )


async def test_an_export_shows_only_what_the_token_sees(mover, admin):
    outsider = await admin.human(projectIds=[(await admin.project("WEB"))["id"]])
    assert (await outsider.raw("GET", "/projects/API/export")).status_code == 404
    assert await outsider.get("/projects/WEB/export") == {"items": [], "nextCursor": None}


async def test_short_and_long_lists_of_comments_and_links_are_exported_whole(admin):
    await admin.project("OUT")
    lists = [[], ["a", "b"], ["a", "long " * 2_000, "c"], [str(number) for number in range(11)]]
    for texts in lists:
        task = await admin.create(projectId="OUT", links=[{"kind": "url", "ref": text[:9]} for text in texts])
        for text in texts:
            await admin.post(f"/tasks/{task['id']}/comments", body=text)
    exported = await admin.items("/projects/OUT/export")
    assert [[comment["body"] for comment in each["comments"]["items"]] for each in exported] == lists
    refs = [[link["ref"] for link in each["task"]["links"]] for each in exported]
    assert refs == [[text[:9] for text in texts] for texts in lists]
