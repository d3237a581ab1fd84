"""A board of any size with one shape, filled through the real commands."""

from dataclasses import dataclass
from random import Random

from callboard.application.call import Call
from callboard.application.messages.access import CreatePrincipal, FoundWorkspace
from callboard.application.messages.projects import CreateProject
from callboard.application.messages.tasks import CreateTasks, NewLink, NewTask, Selected, UpdateTasks
from callboard.domain.values import LinkKind, PrincipalKind, Status
from callboard.infrastructure import logs

RARE = 50
"""How many tasks match each selective filter, whatever the size."""
EVENTS_PER_TASK = 1.6
_WORDS = [
    f"{a}{b}{c}" for a in ("re", "un", "pre", "de") for b in ("build", "link", "scan", "mark") for c in range(200)
]


@dataclass
class Seeded:
    secret: str
    parent: str = ""
    last_batch_at: str = ""


async def seed(place, count):
    """Four priorities, a quarter with a dependency, 30% done, a tenth with a label and a tenth with a due date."""
    logs.configure("warning")
    random = Random(1)
    async with place.site().board() as board:
        seeded = Seeded((await board.send(FoundWorkspace(name="bench", admin_name="admin"), Call(None))).secret)
        call = Call(await board.authenticate(seeded.secret))
        await board.send(CreateProject(key="BIG", name="Big"), call)
        await board.send(CreatePrincipal(kind=PrincipalKind.HUMAN, name="rare"), call)
        seeded.parent = (await board.send(CreateTasks(tasks=[NewTask(title="Parent")]), call)).items[0].id
        for start in range(0, count, 1_000):
            drafts = [_draft(random, start + at, count, seeded.parent) for at in range(min(1_000, count - start))]
            made = (await board.send(CreateTasks(tasks=drafts), call)).items
            seeded.last_batch_at = made[0].created_at
            for status, tasks in [(Status.DONE, made[2::5] + made[4::10]), (Status.BLOCKED, made[5::200])]:
                free = [Selected(id=task.id, expected_version=1) for task in tasks if (task.number - 2) % 4 != 3]
                await board.answer(UpdateTasks(tasks=free, status=status), call)
        if place.db:
            await board.store.fetch("ANALYZE")  # As autovacuum would soon: statistics can change a plan.
    return seeded


def _draft(random, number, count, parent):
    draft = NewTask(title=" ".join(random.choices(_WORDS, k=4)), description=" ".join(random.choices(_WORDS, k=20)))
    draft.priority = random.randrange(-1, 3)
    draft.depends_on = [number % 1_000 - 1] if number % 4 == 3 else []
    draft.labels = ["common"] if number % 10 == 1 else []
    draft.due_at = f"2040-{random.randint(1, 12):02}-15T00:00:00.000Z" if number % 10 == 6 else None
    if number % (count // RARE) == 0:
        draft.title, draft.labels, draft.priority, draft.due_at = "needle", ["rare"], -5, "2035-01-01T00:00:00.000Z"
        draft.assignee, draft.accountable, draft.parent_id = "rare", "rare", parent
        draft.links = [NewLink(kind=LinkKind.URL, ref="rare")]
    return draft
