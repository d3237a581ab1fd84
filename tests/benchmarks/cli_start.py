"""How long a remote command takes, beside importing its HTTP and CLI libraries alone. The aim is 1.5 times.

python -m tests.benchmarks.cli_start [RUNS]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.boards import Place
from tests.support.servers import CALLBOARD, Server, environment

# httpx loads its transport only when a client is made, and no request goes out without it.
LIBRARIES = "import click, httpx, httpcore, anyio"
COMMANDS = {
    LIBRARIES: [sys.executable, "-c", LIBRARIES],
    "import click, httpx": [sys.executable, "-c", "import click, httpx"],
    "callboard task list --help": [CALLBOARD, "task", "list", "--help"],
    "callboard task list, answered": [CALLBOARD, "task", "list"],
}


def main(runs=15):
    times = {name: [] for name in COMMANDS}
    with tempfile.TemporaryDirectory() as folder, Server(Place(Path(folder), None)) as server:
        variables = environment(CALLBOARD_URL=server.url, CALLBOARD_TOKEN=server.admin_secret)
        # An installed package has its bytecode, as the libraries have. The first round writes it, and is not counted.
        variables |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        for _ in range(runs + 1):
            for name, command in COMMANDS.items():
                started = time.perf_counter()
                subprocess.run(command, env=variables, stdout=subprocess.DEVNULL, check=True)
                times[name].append(time.perf_counter() - started)
    medians = {name: statistics.median(each[1:]) for name, each in times.items()}
    for name, median in medians.items():
        print(f"{name:40} {median * 1000:6.0f} ms  {median / medians[LIBRARIES]:.2f}x")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
