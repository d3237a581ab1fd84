"""Every read, the usual writes, tools, pages and commands, on a small and a large board of an awkward shape."""

import asyncio
import subprocess
import time
from contextlib import ExitStack
from statistics import median

import httpx
import uvloop

from callboard.interfaces.routes import ROUTES
from tests.benchmarks import stage
from tests.benchmarks.stage import show
from tests.support.api import Api
from tests.support.servers import CALLBOARD, Server, environment

BUSY = "MAIN-1"
LONG_TEXT = " ".join(f"word{number}" for number in range(25_000))
_PAGES = ["/", "/list", f"/tasks/{BUSY}", "/tasks/new", "/inbox", "/agents", "/stats?project=MAIN"]
_COMMANDS = [
    ["task", "list", "--limit", "20"],
    ["task", "show", BUSY],
    ["board", "-p", "MAIN"],
    ["inbox", "--limit", "9"],
]
_IDS = {"projects": "MAIN", "tasks": BUSY}


async def fill(admin, size):
    """For each unit of size: 3 projects, 100 comments on one task, a tree 10 levels deeper, a long text, and 500
    ready tasks that are reserved for another or need a tool that the agent lacks."""
    agent, other = await admin.agent(tools=["git"]), await admin.agent()
    await admin.create("Busy", projectId="MAIN", description=LONG_TEXT)
    leaf = await admin.create("Deep", projectId="MAIN", maxDepth=10_000)
    for unit in range(size):
        await asyncio.gather(*(admin.post(f"/tasks/{BUSY}/comments", body=f"Remark {n}") for n in range(100)))
        for project in [await admin.project(f"P{unit}x{n}") for n in range(3)]:
            await admin.move(await admin.create(projectId=project["id"]), "blocked")
        for _ in range(10):
            leaf = await admin.create("Deeper", parentId=leaf["id"], requiredTools=["gpu"])
        await admin.create("Long", projectId="MAIN", description=LONG_TEXT, priority=-1)
        others = [{"assignee": other.id}, {"requiredTools": ["git", "gpu"]}]
        await admin.post(
            "/tasks/batch", projectId="MAIN", tasks=[{"title": "Not yours", **each} for each in others] * 250
        )
    return agent, leaf


def calls(server, admin, agent, leaf):
    """By name, what to time."""
    found = {}
    for method, path, message in ROUTES:
        kind = path.split("/")[2]
        if (method == "GET" and kind not in ("audit", "approvals", "names")) or path in (
            "/v1/approvals",
            "/v1/audit/head",
        ):
            limit = {"limit": 20} if "limit" in message.__struct_fields__ else {}
            url = path.removeprefix("/v1").format(id=_IDS.get(kind))
            found[f"GET {path}"] = lambda url=url, limit=limit: admin.get(url, **limit)

    async def work():
        await admin.create(projectId="MAIN")
        await agent.move((await agent.claim_next())["task"], "done")

    async def tool(name, **arguments):
        headers = {**agent.headers, "Accept": "application/json, text/event-stream"}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        assert not (await admin.http.post("/mcp", json=request, headers=headers)).json()["result"].get("isError")

    async def page(path):
        (await admin.http.get(path)).raise_for_status()

    async def command(words):
        variables = environment(CALLBOARD_URL=server.url, CALLBOARD_TOKEN=admin.secret)
        subprocess.run([CALLBOARD, *words], env=variables, stdout=subprocess.DEVNULL, check=True)

    found |= {
        "search for a common word": lambda: admin.get("/tasks", q="yours", limit=20),
        "the busy task's newest history": lambda: admin.get(f"/tasks/{BUSY}/history", limit=20, newestFirst=True),
        "the busy task, at a time": lambda: admin.get(f"/tasks/{BUSY}", at="2100-01-01"),
        "comment on the busy task": lambda: admin.post(f"/tasks/{BUSY}/comments", body="More"),
        "add a subtask at the bottom of the tree": lambda: admin.create(parentId=leaf["id"], requiredTools=["gpu"]),
        "create, claim-next and finish": work,
        "board_me": lambda: tool("board_me"),
        "board_list": lambda: tool("board_list", ready=True),
        "board_get": lambda: tool("board_get", id=BUSY, comments={}, events={}),
    }
    found |= {f"page {path}": lambda path=path: page(path) for path in _PAGES}
    return found | {f"callboard {' '.join(words)}": lambda words=words: command(words) for words in _COMMANDS}


async def measure(engine, servers, sizes, repeats):
    boards = []
    for server, size in zip(servers, sizes, strict=True):
        http = httpx.AsyncClient(base_url=server.url, timeout=120)
        await http.post("/ui/login", data={"token": server.admin_secret})
        admin = Api(http, server.admin_secret)
        boards.append(calls(server, admin, *await fill(admin, size)))
    for name in boards[0]:
        times = [[], []]
        for _ in range(repeats):
            for board, taken in zip(boards, times, strict=True):
                started = time.perf_counter()
                await board[name]()
                taken.append(time.perf_counter() - started)
        small, large = (median(each) * 1000 for each in times)
        show(f"{engine}, {name}", large, "ms", f"{large / small:.2f} times {small:,.2f}")


def main():
    given = stage.arguments(__doc__, sizes=[10, 100], repeats=9)
    for engine in given.engines:
        with stage.places(engine) as new_place, ExitStack() as stack:
            servers = [stack.enter_context(Server(new_place())) for _ in given.sizes]
            uvloop.run(measure(engine, servers, given.sizes, given.repeats))


if __name__ == "__main__":
    main()
