"""How import and export grow with a project. Each command is a process of its own, against a running server."""

import json
import os
import subprocess
import sys
import time

import httpx
import uvloop

from tests.benchmarks import cycles, stage
from tests.benchmarks.stage import show
from tests.support.servers import CALLBOARD, Server, environment

TREE = 10


def write_beads(path, count):
    """Trees of ten, every other one closed; each subtask has a comment and waits for the one before."""
    with path.open("w") as file:
        for number in range(count):
            top = number - number % TREE
            edges = [{"depends_on_id": f"b-{top}", "type": "parent-child"}] if number > top else []
            edges += [{"depends_on_id": f"b-{number - 1}", "type": "blocks"}] if number > top + 1 else []
            issue = {
                "id": f"b-{number}",
                "title": f"Task {number}",
                "description": "Some words about the work. " * 20,
                "status": "closed" if top % (2 * TREE) else "open",
                "priority": number % 5,
                "labels": [f"area-{number % 20}"],
                "dependencies": edges,
                "comments": [{"author": "someone", "text": "A remark."}] if edges else [],
            }
            file.write(json.dumps(issue) + "\n")


def measure(http, *arguments):
    """Seconds, peak MiB, and the slowest answer of the server in milliseconds."""
    started, slowest = time.perf_counter(), 0
    process = subprocess.Popen([CALLBOARD, *map(str, arguments)], stdout=subprocess.DEVNULL, env=environment())
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        asked = time.perf_counter()
        http.get("/v1/projects").raise_for_status()
        slowest = max(slowest, time.perf_counter() - asked)
        time.sleep(0.02)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    assert process.returncode == 0, arguments[0]
    peak = ended[2].ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - started, peak, slowest * 1000


def _transfer(engine, server, http, folder, count, singles):
    source, titles, key = folder / "issues.jsonl", folder / "titles.csv", f"RUN{count}"
    write_beads(source, count)
    titles.write_text("id,title\n" + "".join(f"{number},Task {number}\n" for number in range(count)))
    http.post("/v1/projects", json={"key": key, "name": key}).raise_for_status()
    board = ("--url", server.url, "--token", server.admin_secret, "--project", key)
    for name, arguments in {
        "import of trees": ("import", source, "--source", key),
        "the same import again": ("import", source, "--source", key),
        "export": ("export", "--output", folder / "out.jsonl"),
        "export as CSV": ("export", "--output", folder / "out.csv"),
        "import of titles": ("import", titles, "--source", f"{key}-titles"),
    }.items():
        seconds, peak, slowest = measure(http, *arguments, *board)
        ratio = f"{count / seconds / singles:.2f} times single creates, " if name.startswith("import") else ""
        note = f"{ratio}{peak:.0f} MB, slowest read {slowest:.0f} ms"
        show(f"{engine}, {count:,} tasks, {name}", count / seconds, "tasks/s", note)


def main():
    given = stage.arguments(__doc__, tasks=[2_000, 20_000])
    for engine in given.engines:
        with stage.places(engine) as new_place, Server(new_place()) as server:
            singles = uvloop.run(cycles.single_creates(server, 4))
            show(f"{engine}, single creates", singles, "tasks/s")
            headers = {"Authorization": f"Bearer {server.admin_secret}"}
            with httpx.Client(base_url=server.url, headers=headers, timeout=60) as http:
                for count in given.tasks:
                    _transfer(engine, server, http, new_place().data, count, singles)


if __name__ == "__main__":
    main()
