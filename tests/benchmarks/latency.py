"""How soon a waiting agent and a stream hear of a new task, with many others listening."""

import asyncio
import gc
import re
import resource
import sys
import time
from statistics import median, quantiles

import uvloop

from tests.benchmarks import load, stage, stamping
from tests.benchmarks.stage import show
from tests.support.servers import Server

LISTENERS = 1_000
_ID = re.compile(rb"id: (\d+)\n")


class Stream(asyncio.Protocol):
    @classmethod
    async def open(cls, server, after):
        transport, stream = await asyncio.get_running_loop().create_connection(cls, "127.0.0.1", server.port)
        stream.transport, stream.chunks, stream.heard = transport, [], asyncio.Event()
        transport.write(load.stream_request(server.admin_secret, after))
        await stream.heard.wait()
        return stream

    def data_received(self, data):
        self.chunks.append((time.monotonic(), data))
        self.heard.set()

    def arrivals(self):
        return {int(seq): at for at, data in self.chunks for seq in _ID.findall(data)}


async def _wake_up(engine, server, admin, rounds, committed):
    await admin.post("/projects", key="IDLE", name="Idle")
    (agent,) = await load.agents(server.url, admin, 1)
    idle = await load.agents(server.url, admin, LISTENERS, "idle")
    waits = [each.send("POST", "/v1/tasks/claim-next", {"projectId": "IDLE", "waitSeconds": 60}) for each in idle]
    stream = await Stream.open(server, (await admin.get("/audit/head"))["seq"])
    await asyncio.sleep(1)
    delays = {"a waiting agent": [], "a stream": []}
    for _ in range(rounds):
        claim = asyncio.ensure_future(agent.post("/tasks/claim-next", projectId="MAIN", waitSeconds=60))
        await asyncio.sleep(0.02)
        stream.chunks.clear()
        sent = time.monotonic()
        creation = admin.send("POST", "/v1/tasks", {"title": "Now", "projectId": "MAIN"})
        assert await claim
        claimed = time.monotonic()
        await creation
        for listener, at in zip(delays, (claimed, min(stream.arrivals().values())), strict=True):
            delays[listener].append((at - committed[0], at - sent))
    for listener, times in delays.items():
        from_commit, from_sending = (median(each) * 1000 for each in zip(*times, strict=True))
        note = f"median; {from_sending:.2f} ms from when the create is sent"
        show(f"{engine}, commit of a task until {listener} has it", from_commit, "ms", note)
    for each in waits:
        each.cancel()
    for each in (*idle, stream):
        each.transport.close()


async def _fan_out(engine, server, admin, seconds):
    head = (await admin.get("/audit/head"))["seq"]
    streams = [await Stream.open(server, head) for _ in range(LISTENERS)]
    writers = [await load.Connection.open(server.url, server.admin_secret) for _ in range(50)]
    sent, started = {}, time.monotonic()

    async def write(number, writer):
        for turn in range(number, int(seconds * 100), len(writers)):
            await asyncio.sleep((due := started + turn / 100) - time.monotonic())
            sent[(await writer.post("/tasks", title="News", projectId="MAIN"))["number"]] = due

    await asyncio.gather(*(write(*each) for each in enumerate(writers)))
    await asyncio.sleep(1)
    due = {head + 1 + at: sent[number] for at, number in enumerate(sorted(sent))}
    arrivals = [stream.arrivals() for stream in streams]
    assert all(list(each) == list(due) for each in arrivals), "a stream missed an event"
    delays = [at - due[seq] for each in arrivals for seq, at in each.items()]
    name = f"{engine}, {LISTENERS:,} streams at 100 events/s, each had all"
    show(name, quantiles(delays, n=100)[-1] * 1000, "ms", f"p99; median {median(delays) * 1000:.0f} ms")


async def _measure(engine, server, given, committed):
    admin = await load.Connection.open(server.url, server.admin_secret)
    await _wake_up(engine, server, admin, given.rounds, committed)
    await _fan_out(engine, server, admin, given.seconds)


def main():
    given = stage.arguments(__doc__, rounds=200, seconds=8.0)
    gc.disable()  # A collection of all that the streams have kept would count as the server's delay.
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    for engine in given.engines:
        with stage.places(engine) as new_place:
            (stamp := new_place().data / "stamp").write_bytes(bytes(8))
            server = Server(new_place())
            server.command[:1] = [sys.executable, "-m", stamping.__name__, str(stamp)]
            with server:
                uvloop.run(_measure(engine, server, given, stamping.stamp_in(stamp)))


if __name__ == "__main__":
    main()
