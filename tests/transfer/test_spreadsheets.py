"""CSV as people and tools save it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callboard.domain.errors import Invalid
from callboard.interfaces.transfer import cells
from tests.transfer.moving import read, tasks_in


@pytest.mark.parametrize(
    "text",
    [
        'id,title,status,labels\n1,"Fix, then ship",Done,"a, b"\n',
        'ID;TITLE;Status;Tags\r\n1;Fix, then ship;done;"a;b"\r\n',
        "Key\t Summary \tState\tLabels\tLabels\r1\tFix, then ship\tCLOSED\ta\tb",
        "Summary\n\nSprint 4;;;\n;;;\nId;Task name;Status;Labels\n;;;\n1;Fix, then ship;Done;a,b\n\n;;;\n",
        "sep=;\nid;title;status;labels;;\n1;Fix, then ship;Done;a,b;;\nid;title;status;labels;;\n",
        "#|Name|Status|Labels\n1.0|Fix, then ship|Done|a,b\n",
        'id, title, status, labels\n1, "Fix, then ship", Done, "a, b"\n',
    ],
)
def test_the_same_table_in_any_dress(text):
    (task,) = tasks_in(text)
    assert (task.source.ref, task.title, task.status, task.labels) == ("1", "Fix, then ship", "done", ["a", "b"])


def test_jira():
    parent, child = read(
        "Summary,Issue key,Issue id,Parent id,Status,Status Category,Resolution,Priority,Created,Comment,"
        "Inward issue link (Blocks),Outward issue link (Blocks),Sprint\n"
        "Epic,WEB-1,10001,,Awaiting sign-off,Done,Won't Do,Highest,12/Jan/24 3:45 PM,,,WEB-9,S1\n"
        'Story,WEB-2,10002,10001,To Do,To Do,,Low,13/Jan/24 9:00 AM,"14/Jan/24 1:00 PM;kim;Yes; do it",WEB-3,,\n'
    ).rows
    assert (parent.task.source.ref, parent.task.status, parent.task.priority) == ("WEB-1", "canceled", 2)
    assert (parent.task.created_at, parent.blocks) == ("2024-01-12T15:45:00.000Z", ["WEB-9"])
    assert parent.task.metadata["imported"]["Sprint"] == "S1"
    assert child.parents[0] in parent.names and child.depends_on == ["WEB-3"]
    (comment,) = child.task.comments
    assert (comment.body, comment.created_at) == ("kim wrote:\n\nYes; do it", "2024-01-14T13:00:00.000Z")


def test_linear():
    (row,) = read(
        "ID,Team,Title,Description,Status,Priority,Labels,Created,Parent issue,Blocked by\n"
        'ENG-2,Core,Docs,"\'- one\n- two",Backlog,No priority,"Docs, DX",'
        'Mon Mar 04 2024 07:00:00 GMT+0700 (Indochina Time),ENG-1,"ENG-3, ENG-4"\n'
    ).rows
    assert (row.task.description, row.task.labels) == ("- one\n- two", ["Docs", "DX"])
    assert (row.task.status, row.task.priority, row.task.created_at) == ("todo", 0, "2024-03-04T00:00:00.000Z")
    assert (row.parents, row.depends_on) == (["ENG-1"], ["ENG-3", "ENG-4"])


END = "2030-01-31T23:59:59.999Z"


@pytest.mark.parametrize(
    ("spelling", "due"),
    [
        *((each, END) for each in ("2030-01-31", "2030/01/31", "31.01.2030", "1/31/30", "31-Jan-2030", "20300131")),
        *((each, END) for each in ("January 31, 2030", "Thursday, 31st January 2030", "47514")),
        ("47514.5", "2030-01-31T12:00:00.000Z"),
        ("2030-01-31 09:30", "2030-01-31T09:30:00.000Z"),
        ("2030-01-02 00:00", "2030-01-02T00:00:00.000Z"),
        ("31/01/2030 9:30 pm", "2030-01-31T21:30:00.000Z"),
        ("2030-01-31 09:30 +0200", "2030-01-31T07:30:00.000Z"),
        ("2030-01-31 09:30:00 UTC", "2030-01-31T09:30:00.000Z"),
        ("05/05/2030", "2030-05-05T23:59:59.999Z"),
    ],
)
def test_date_spellings(spelling, due):
    assert tasks_in(f'Title,Due\nOne,"{spelling}"\n')[0].due_at == due


@pytest.mark.parametrize(
    ("other", "order", "day"),
    [
        ("", "dmy", "2030-02-01"),
        ("", "mdy", "2030-01-02"),
        ("25/12/2030", None, "2030-02-01"),
        ("12/25/2030", None, "2030-01-02"),
    ],
)
def test_the_order_of_day_and_month_comes_from_the_option_or_the_other_dates(other, order, day):
    first, _, iso = tasks_in(f"Title,Due\nOne,01/02/2030\nTwo,{other}\nThree,2030/03/04\n", order=order)
    assert (first.due_at[:10], iso.due_at[:10]) == (day, "2030-03-04")


@pytest.mark.parametrize(
    ("text", "order", "named"),
    [
        ('Title,Due\n"Two\nlines",\nOne,01/02/2030\n', None, ["line 4", "01/02/2030", "ambiguous", "--date-order"]),
        ("Title,Due\nA,01/02/2030\nB,25/12/2030\nC,12/25/2030\n", None, ["line 2", "ambiguous"]),
        ("Title,Due\nOne,12/25/2030\n", "dmy", ["line 2", "12/25/2030", "dmy"]),
        ("Title,Due\nOne,March 5\n", None, ["line 2", "March 5"]),
        ("Title,Due\nOne,2030-02-30\n", None, ["line 2", "2030-02-30"]),
        ("Title,Due\nOne,2030-01-31 09:00 CST\n", None, ["line 2", "CST"]),
        ("Title,Status\nFix, then ship,Done\n", None, ["line 2", "3 cells"]),
        ('Title,Status\n"Open quote,Done\nNext,Done\n', None, ["line 2", "quotes"]),
        ("Colour,Size\nRed,4\n", None, ["Title"]),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(text, order, named):
    with pytest.raises(Invalid) as refused:
        read(text, order=order)
    assert all(each in refused.value.message for each in named), refused.value.message


def test_rows_without_ids_are_known_by_their_titles_in_any_order():
    one, two, again = (task.source.ref for task in tasks_in("Title\nOne\nTwo\nOne\n"))
    assert len({one, two, again}) == 3
    assert [task.source.ref for task in tasks_in("Title\nTwo\nOne\n")] == [two, one]


texts = st.text("'=+-@ \t\r\n,;[]\"a")


@settings(derandomize=True, database=None, deadline=None)
@given(texts, st.lists(texts.filter(str.strip), max_size=3))
def test_a_cell_is_never_a_formula_and_reads_back(text, items):
    assert not cells.guard(text).lstrip().startswith(("=", "+", "-", "@"))
    assert cells.unguard(cells.guard(text)) == text
    assert cells.split(cells.join(items)) == items


def test_an_assignee_and_a_status_that_becomes_blocked_are_warned_of():
    intake = read("Title,Status,Assigned to\nOne,Waiting,\nTwo,Blocked,w1\nThree,Open,\n")
    assert [row.task.status for row in intake.rows] == ["blocked", "blocked", "todo"]
    waiting, assigned = intake.warnings()
    assert waiting.startswith('line 2: the status "Waiting" arrives as blocked')
    assert assigned.startswith("line 3: the assignee is not set")


@pytest.mark.parametrize("spelling", ["12", "#12", "12.0", "\uff11\uff12", "\uff03\uff11\uff12"])
def test_spellings_of_a_rows_number(spelling):
    (row,) = read(f"Id,Title,Parent,Depends on\n13,One,{spelling},{spelling}\n").rows
    assert (row.parents, row.depends_on) == (["12"], ["12"])


@pytest.mark.parametrize(
    ("spelling", "priority"),
    [("2", 2), ("2,00", 2), ("1000", 1000), ("\u22122", -2), ("\uff0d\uff12", -2), ("1,000", 0), ("1.000", 0)],
)
def test_a_priority_is_the_number_that_it_surely_is_or_is_warned_of(spelling, priority):
    intake = read(f"Title;Priority\nOne;{spelling}\n")
    assert intake.rows[0].task.priority == priority
    assert (f'the priority "{spelling}" is unknown' in intake.warnings()[0]) == (priority == 0)
