"""From rows to tasks whose edges the board will take. What has to give way is reported."""

from collections import Counter
from dataclasses import dataclass, field

from ...application.messages.importing import ImportedTask
from ...domain import limits
from ...domain.limits import DEFAULT_MAX_DEPTH
from ...domain.values import may_stand_under
from .intake import Intake, Row


@dataclass(slots=True, eq=False)
class Resolved:
    where: str
    task: ImportedTask
    position: int
    rank: int
    """Its position in the file, or the last of its ancestors' if that is later."""
    parent: "Resolved | None" = None
    depth: int = 0
    subtasks: list["Resolved"] = field(default_factory=list["Resolved"])
    depends_on: dict["Resolved", None] = field(default_factory=dict["Resolved", None])
    """An ordered set."""


def resolve(intake: Intake) -> list[Resolved]:
    rows = _distinct(intake)
    tasks = [Resolved(row.where, row.task, position, position) for position, row in enumerate(rows)]
    named: dict[str, Resolved] = {}
    # A row's first name is its id, which beats another row's second name.
    for names in (slice(1), slice(1, None)):
        for row, task in zip(rows, tasks, strict=True):
            for name in row.names[names]:
                named.setdefault(name, task)

    def find(task: Resolved, names: list[str], edge: str) -> list[Resolved]:
        for name in dict.fromkeys(names):
            if name not in named:
                why = "is skipped" if name in intake.skipped_names else "is not in the file"
                intake.warn(task.where, f"{edge} {name[:100]} is left out, as that task {why}")
        return list(dict.fromkeys(named[name] for name in names if name in named))

    for row, task in zip(rows, tasks, strict=True):
        _choose_parent(intake, task, find(task, row.parents, "the parent"))
        task.depends_on.update(dict.fromkeys(find(task, row.depends_on, "the dependency on")))
        for other in find(task, row.blocks, "the edge to"):
            other.depends_on[task] = None
    _break_parent_cycles(intake, tasks)
    for task in tasks:
        if task.parent:
            task.parent.subtasks.append(task)
        for other in list(task.depends_on)[limits.DEPENDENCIES :]:
            del task.depends_on[other]
            intake.warn(
                task.where, f"the dependency on {other.where} is left out, as {limits.DEPENDENCIES:,} is the most"
            )
    roots = [task for task in tasks if task.parent is None]
    for root in roots:
        roots += _measure(intake, root)
    return tasks


def _distinct(intake: Intake) -> list[Row]:
    """Rows that share an id are all kept, unless they are the same throughout."""
    first: dict[str, Row] = {}
    counts = Counter[str]()
    rows: list[Row] = []
    for row in intake.rows:
        source = row.task.source
        earlier = first.setdefault(source.ref, row)
        if earlier is not row:
            if _content(row) == _content(earlier):
                earlier.names += row.names
                intake.skip(row.where, [], "skipped, as an earlier row is the same")
                continue
            id = source.ref
            while source.ref in first:
                counts[id] += 1
                source.ref = f"{id[: limits.NAME_CHARACTERS - 10]}~{counts[id] + 1}"
            source.task_id, first[source.ref] = None, row
            intake.warn(row.where, f"an earlier row has the same id, so this one is linked to {source.ref}")
        rows.append(row)
    return rows


def _content(row: Row) -> tuple[object, ...]:
    return row.task, row.parents, row.depends_on, row.blocks


def _choose_parent(intake: Intake, task: Resolved, parents: list[Resolved]) -> None:
    for parent in parents:
        if task.parent:
            why = "a task has one parent only"
        elif not may_stand_under(parent.task.status, task.task.status):
            why = f"that task is {parent.task.status} and this one is open"
            task.task.status_message = task.task.status_message or f'Was a subtask of "{parent.task.title}".'
        else:
            task.parent = parent
            continue
        intake.warn(task.where, f"the parent {parent.where} is left out, as {why}")


def _break_parent_cycles(intake: Intake, tasks: list[Resolved]) -> None:
    reached_from: dict[Resolved, Resolved] = {}
    for start in tasks:
        task: Resolved | None = start
        while task and task not in reached_from:
            reached_from[task] = start
            if task.parent and reached_from.get(task.parent) is start:
                intake.warn(task.where, f"the parent {task.parent.where} is left out, as it would close a cycle")
                task.parent = None
            task = task.parent


def _measure(intake: Intake, root: Resolved) -> list[Resolved]:
    """Give a tree its depths, and the `maxDepth` that they need. Returns the subtasks that it has no room for."""
    tree, cut = [root], list[Resolved]()
    for task in tree:
        room = limits.TREE_TASKS - len(tree)
        for subtask in task.subtasks[room:]:
            subtask.parent = None
            cut.append(subtask)
            intake.warn_alike(
                subtask.where, f"the parent is left out, as a tree holds {limits.TREE_TASKS:,} tasks at most"
            )
        del task.subtasks[room:]
        for subtask in task.subtasks:
            subtask.depth, subtask.rank = task.depth + 1, max(subtask.rank, task.rank)
        tree += task.subtasks
    height = tree[-1].depth
    for task in tree:
        given = task.task.max_depth
        inherited = given is None and task is root and height > DEFAULT_MAX_DEPTH
        if inherited or (given is not None and task.subtasks and given <= task.depth):
            task.task.max_depth = height
            intake.warn(task.where, f"`maxDepth` is raised to {height}, the depth of its tree")
    return cut
