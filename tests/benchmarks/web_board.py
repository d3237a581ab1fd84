"""How long the web board takes to open as it grows, and how soon a browser shows an event, quiet and under load.

python -m tests.benchmarks.web_board [--sizes 1000,100000] [--postgres] [--no-browser]
"""

import argparse
import asyncio
import shutil
import tempfile
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from statistics import median, quantiles

import httpx
from playwright.async_api import async_playwright

from tests.support import postgres
from tests.support.api import Api
from tests.support.boards import Place
from tests.support.servers import Server
from tests.web.conftest import PROGRAMS, QUIET

PAGES = ["/", "/?label=area-3", "/?q=invoice", "/list", "/inbox", "/tasks/MAIN-1"]
OPENINGS = 30
SAMPLES = 30
EVENTS_A_SECOND = 1_000
WORDS = ["invoice", "login", "export", "search", "webhook", "billing", "report"]

# Notes when each title first shows, and the longest time for which the page could not answer its reader.
WATCH = """() => {
  window.seen = {};
  window.longest = 0;
  document.addEventListener("page:updated", () => {
    seen[document.querySelector(".card .title").textContent] ??= Date.now();
  });
  new PerformanceObserver((list) => list.getEntries().forEach((task) => (longest = Math.max(longest, task.duration))))
    .observe({ type: "longtask" });
}"""


async def grow(admin, start, size):
    """Of each thousand tasks, a hundred are moved, so that every column that a person can fill has a full page."""
    for first in range(start, size, 1_000):
        numbers = range(first, min(first + 1_000, size))
        tasks = [{"title": f"Fix the {WORDS[n % 7]} page, part {n}", "labels": [f"area-{n % 10}"]} for n in numbers]
        made = (await admin.post("/tasks/batch", tasks=tasks))["items"]
        statuses = ["in_progress", "input_required", "blocked", "done", "canceled"]
        moves = [
            {"id": task["id"], "expectedVersion": 1, "status": statuses[n % 5]} for n, task in enumerate(made[-100:])
        ]
        await admin.patch("/tasks/batch", tasks=moves)


async def opening_ms(http, path):
    times = []
    for _ in range(OPENINGS):
        started = time.perf_counter()
        (await http.get(path)).raise_for_status()
        times.append((time.perf_counter() - started) * 1000)
    return median(times)


async def flood(admin, sent):
    started = time.monotonic()
    while True:
        await admin.post("/tasks/batch", tasks=[{"title": "Load", "priority": -1}] * 50)
        sent[0] += 50
        await asyncio.sleep(started + sent[0] / EVENTS_A_SECOND - time.monotonic())


async def delays_ms(page, admin, numbers):
    """From sending a write to the page's showing it."""
    delays = []
    for _ in range(SAMPLES):
        number, sent_at = next(numbers), time.time() * 1000
        await admin.create(f"Sample {number}", priority=number)
        shown = await page.wait_for_function("title => seen[title]", arg=f"Sample {number}", polling=50)
        delays.append(await shown.json_value() - sent_at)
        await asyncio.sleep(0.2)
    return f"median {median(delays):.0f} ms, 95th percentile {quantiles(delays, n=20)[-1]:.0f} ms"


async def watch(server, admin):
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program is None:
        raise SystemExit("Install Chromium, or pass --no-browser.")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=QUIET)
        page = await browser.new_page(base_url=server.url)
        await page.request.post("/ui/login", form={"token": admin.secret})
        await page.goto("/")
        await page.evaluate(WATCH)
        numbers, sent = count(10), [0]
        print(f"write to screen, quiet: {await delays_ms(page, admin, numbers)}")
        load, started = asyncio.create_task(flood(admin, sent)), time.monotonic()
        delays = await delays_ms(page, admin, numbers)
        load.cancel()
        print(f"write to screen, at {sent[0] / (time.monotonic() - started):.0f} events a second: {delays}")
        print(f"longest task of the page over 50 ms: {await page.evaluate('longest'):.0f} ms")
        await browser.close()


async def measure(server, sizes, with_browser):
    async with httpx.AsyncClient(base_url=server.url, timeout=300) as http:
        admin = Api(http, server.admin_secret)
        await admin.patch("/projects/MAIN", settings={})
        await http.post("/ui/login", data={"token": admin.secret})
        print(f"{'tasks':>10}", *(f"{path:>16}" for path in PAGES), " (median ms)")
        for start, size in zip([0, *sizes], sizes, strict=False):
            await grow(admin, start, size)
            print(f"{size:>10,}", *[f"{await opening_ms(http, path):>16.1f}" for path in PAGES], flush=True)
        if with_browser:
            await watch(server, admin)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="1000,100000", type=lambda text: sorted(map(int, text.split(","))))
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--no-browser", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        db = stack.enter_context(postgres.Cluster()).new_database() if options.postgres else None
        server = stack.enter_context(Server(Place(folder, db)))
        asyncio.run(measure(server, options.sizes, not options.no_browser))


if __name__ == "__main__":
    main()
