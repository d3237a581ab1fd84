"""The cost of routing and of roll-up on boards of different sizes, with many agents online."""

import statistics
import time

import uvloop

from callboard.application.call import Call
from callboard.application.messages.access import CreatePrincipal, CreateToken, FoundWorkspace
from callboard.application.messages.claims import ClaimTask, ListQueue
from callboard.application.messages.projects import CreateProject
from callboard.application.messages.tasks import CreateTask, CreateTasks, GetTask, NewTask, TransitionTask
from callboard.domain.values import PrincipalKind, Scope, Status
from callboard.infrastructure import logs
from tests.benchmarks import stage
from tests.support.boards import open_app

LEVELS = 3
SCOPES = [Scope.READ, Scope.WRITE, Scope.CLAIM]


def family():
    """Ten tasks: a parent, plain subtasks, blocked ones, and a queue item that no agent can take."""
    subtasks = [NewTask(title="Part", depends_on=[0] if n > 4 else []) for n in range(8)]
    stuck = NewTask(title="Stuck", auto_assign=True, required_tools=["nobody has this"])
    return NewTask(title="Parent", subtasks=[*subtasks, stuck])


async def hire(board, admin, count):
    agents = {}
    for n in range(count):
        agent = await board.send(CreatePrincipal(kind=PrincipalKind.AGENT, name=f"agent-{n}"), admin)
        minted = await board.send(CreateToken(principal_id=agent.id, scopes=SCOPES), admin)
        agents[agent.id] = Call(await board.authenticate(minted.secret))
    return agents


async def measure(board, tasks, agent_count, rounds):
    """The clock stands still, so every agent stays online. Each time includes one durable commit."""
    founding = await board.send(FoundWorkspace(name="bench", admin_name="admin"), Call(None))
    admin = Call(await board.authenticate(founding.secret))
    await board.send(CreateProject(key="B", name="Bench"), admin)
    for made in range(0, tasks, 1_000):
        await board.send(CreateTasks(tasks=[family() for _ in range(min(1_000, tasks - made) // 10)]), admin)
    agents, times = await hire(board, admin, agent_count), {}

    async def timed(name, message, call):
        started = time.perf_counter()
        answer = await board.send(message, call)
        times.setdefault(name, []).append((time.perf_counter() - started) * 1000)
        return answer

    for _ in range(rounds):
        parents = [await timed("create, not routed", CreateTask(title="Root"), admin)]
        while len(parents) < LEVELS:
            parents.append(await board.send(CreateTask(title="Level", parent_id=parents[-1].id), admin))
        leaf = await timed(
            "create and route", CreateTask(title="Leaf", parent_id=parents[-1].id, auto_assign=True), admin
        )
        (item,) = (await board.send(ListQueue(task=leaf.id), admin)).items
        agent = agents[item.agent_id]
        claim = await timed("claim the offer", ClaimTask(id=leaf.id), agent)
        done = TransitionTask(id=leaf.id, to=Status.DONE, lease_token=claim.task.lease.token)
        await timed(f"finish and roll up {LEVELS} levels", done, agent)
        assert (await board.send(GetTask(id=parents[0].id), admin)).status is Status.DONE
    return {name: statistics.median(each) for name, each in times.items()}


async def main():
    options = stage.arguments(__doc__, tasks=[1_000, 100_000], agents=500, rounds=200)
    logs.configure("warning")
    for engine in options.engines:
        with stage.places(engine) as new_place:
            smallest = None
            for tasks in options.tasks:
                async with open_app(new_place()) as app:
                    medians = await measure(app.board, tasks, options.agents, options.rounds)
                smallest = smallest or medians
                for name, millis in medians.items():
                    growth = f"{millis / smallest[name]:.2f} times that at {options.tasks[0]:,}"
                    stage.show(f"{engine}, {tasks:,} tasks: {name}", millis, "ms median", growth)


if __name__ == "__main__":
    uvloop.run(main())
