"""What the benchmarks run on: durable stores, real servers, and a way to print figures."""

import argparse
import os
import platform
import re
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support import postgres
from tests.support.boards import Place

ENGINES = ("sqlite", "postgres")


def arguments(description, **defaults):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    for name, default in defaults.items():
        many = isinstance(default, list)
        kind = type(default[0] if many else default)
        parser.add_argument(f"--{name}", type=kind, nargs="+" if many else None, default=default)
    print(f"# {description}\n# {os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    return parser.parse_args()


@contextmanager
def places(engine):
    """Yields a maker of empty stores, with fsync on. They are beside the checkout, as /tmp may be in memory."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=Path(__file__).parents[2], prefix=".bench-"))
        cluster = stack.enter_context(postgres.Cluster(durable=True)) if engine == "postgres" else None
        yield lambda: Place(Path(tempfile.mkdtemp(dir=folder)), cluster and cluster.new_database())


def resident_mb(pid, field="VmRSS"):
    """Linux only. A process that is ending has none."""
    found = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def show(name, value, unit="", note=""):
    figure = f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
    print(f"{name:<58}{figure:>10} {unit:<10}{note}".rstrip(), flush=True)
