"""Every route, tool, page and command, on a small and a large board of an awkward shape."""

import json
import re
import time
from contextlib import ExitStack
from statistics import median

import httpx
import uvloop

from tests.benchmarks import stage
from tests.benchmarks.shapes import calls
from tests.benchmarks.shapes.awkward import Awkward
from tests.benchmarks.stage import show
from tests.support.api import Api
from tests.support.servers import Server

FLAT = 1.5
_READS_MORE_OFTEN = 3


async def _caller(server, place, size):
    admin = Api(httpx.AsyncClient(base_url=server.url, timeout=120), server.admin_secret)
    admin.id = (await admin.get("/me"))["principal"]["id"]
    board = Awkward(server, admin)
    await board.fill(size)
    return await calls.Caller.of(board, place)


async def _milliseconds(timed, callers, repeats):
    """The boards take turns, and turns at going first: the second call of a pair finds the processor awake."""
    times = {caller: [] for caller in callers}
    for caller in callers:
        await caller.connect()
    for turn in range(repeats if timed.changes else repeats * _READS_MORE_OFTEN):
        for caller in callers[:: (-1) ** turn]:
            if timed.changes or not turn:
                await caller.board.stage(timed.needs)
            call = await timed.prepare(caller)
            started = time.perf_counter()
            await call()
            times[caller].append(time.perf_counter() - started)
    for caller in callers:
        caller.wire.close()
    return [median(each) * 1000 for each in times.values()]


async def _measure(engine, servers, places, given):
    callers = [await _caller(*each) for each in zip(servers, places, given.sizes, strict=True)]
    growth = []
    for timed in calls.everything():
        if re.search(given.only, timed.name):
            small, large = await _milliseconds(timed, callers, given.repeats)
            growth.append(large / small)
            show(f"{engine}, {timed.name:<90}", large, "ms", f"{large / small:.2f} times {small:,.2f}")
    print(f"# {engine}: {sum(each <= FLAT for each in growth)} of {len(growth)} are within {FLAT} times")


def main():
    given = stage.arguments(__doc__, sizes=[10, 100], repeats=6, only="")
    for engine in given.engines:
        with stage.places(engine) as new_place, ExitStack() as stack:
            places = [new_place() for _ in given.sizes]
            for place in places:
                # Webhooks go to the board's own server.
                (place.data / "config.json").write_text(json.dumps({"webhookNetworks": ["127.0.0.1"]}))
            servers = [stack.enter_context(Server(place)) for place in places]
            uvloop.run(_measure(engine, servers, places, given))


main()
