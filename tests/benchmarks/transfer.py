"""How import and export grow with a project: `python -m tests.benchmarks.transfer [--db URL] [TASKS...]`.

Each command is a process of its own against a running server, whose slowest answer meanwhile is measured too.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

from tests.support.boards import Place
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", type=int, default=[2_000, 20_000])
    parser.add_argument("--db", help="an empty PostgreSQL database; SQLite without it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(Place(Path(folder, "data"), options.db)) as server:
        headers = {"Authorization": f"Bearer {server.admin_secret}"}
        print(f"{'tasks':>9}  {'command':<14}{'seconds':>9}{'tasks/s':>9}{'peak MiB':>10}{'slowest read, ms':>18}")
        with httpx.Client(base_url=server.url, headers=headers, timeout=60) as http:
            for run, count in enumerate(options.tasks):
                source, key = Path(folder, "issues.jsonl"), f"RUN{run}"
                write_beads(source, count)
                titles = Path(folder, "titles.csv")
                titles.write_text("id,title\n" + "".join(f"{number},Task {number}\n" for number in range(count)))
                http.post("/v1/projects", json={"key": key, "name": key}).raise_for_status()
                board = ("--url", server.url, "--token", server.admin_secret, "--project", key)
                for name, arguments in {
                    "import": ("import", source, "--source", key),
                    "import again": ("import", source, "--source", key),
                    "export": ("export", "--output", Path(folder, "out.jsonl")),
                    "export as CSV": ("export", "--output", Path(folder, "out.csv")),
                    "import titles": ("import", titles, "--source", f"{key}-titles"),
                }.items():
                    seconds, peak, slowest = measure(http, *arguments, *board)
                    print(
                        f"{count:>9,}  {name:<14}{seconds:>9.1f}{count / seconds:>9,.0f}{peak:>10.0f}{slowest:>18.0f}"
                    )


if __name__ == "__main__":
    main()
