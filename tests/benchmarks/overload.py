"""Too much load: twice what the server can take, one token's floods, and streams that never read."""

import asyncio
import resource
import socket
import time
from collections import Counter
from contextlib import ExitStack, asynccontextmanager

import uvloop

from tests.benchmarks import load, stage
from tests.benchmarks.load import Connection
from tests.support.servers import Server

TASK = {"title": "A task"}
LEASE_MS = 10_000
_PACE_SECONDS = 0.01


async def connect(url, head):
    connection = await Connection.open(url)
    connection.head = head
    return connection


class Caller:
    """One token that sends without waiting for earlier answers, while it has an idle connection."""

    def __init__(self, connections):
        self._idle = connections

    @classmethod
    async def open(cls, url, head, count):
        # Each is used once, as one that the server has yet to accept would hold the load back in the kernel.
        connections = [await connect(url, head) for _ in range(count)]
        await asyncio.gather(*(connection.send("GET", "/healthz") for connection in connections))
        return cls(connections)

    async def send(self, *request):
        if not self._idle:
            return "unsent"
        connection = self._idle.pop()
        status, _ = await connection.send(*request)
        self._idle.append(connection)
        return status

    def close(self):
        for connection in self._idle:
            connection.close()


async def offer(callers, rate, seconds, *request):
    """An open loop: requests leave on time whatever becomes of the earlier ones. Counts the outcomes."""
    outcomes, sent, started = Counter(), 0, time.monotonic()

    async def send(caller):
        status = await caller.send(*request)
        outcomes[status] += 1

    async with asyncio.timeout(seconds + 120), asyncio.TaskGroup() as group:
        while (passed := time.monotonic() - started) < seconds:
            while sent < passed * rate:
                group.create_task(send(callers[sent % len(callers)]))
                sent += 1
            await asyncio.sleep(_PACE_SECONDS)
    for caller in callers:
        caller.close()
    return outcomes


class Bench:
    def __init__(self, engine, server, given):
        self.engine, self.server, self.given = engine, server, given

    async def prepare(self):
        self.admin = await Connection.open(self.server.url, self.server.admin_secret)
        (project,) = (await self.admin.get("/projects"))["items"]
        await self.admin.call("PATCH", f"/v1/projects/{project['id']}", {"settings": {"leaseTtl": LEASE_MS}})
        self.agents = await load.agents(self.server.url, self.admin, self.given.tokens)
        self.holders = await load.agents(self.server.url, self.admin, 5, "holder")
        await self.admin.post("/tasks/batch", tasks=[TASK] * 1_000)

    async def callers(self, count):
        each = self.given.connections // count
        return [await Caller.open(self.server.url, agent.head, each) for agent in self.agents[:count]]

    @asynccontextmanager
    async def watched(self, name):
        """Meanwhile, other agents renew leases and read their tasks, and the server's memory is sampled."""
        waits, outcomes, memory, over = {"renewal": [], "read": []}, Counter(), [], asyncio.Event()

        async def hold(holder, task):
            path, token = f"/v1/tasks/{task['id']}", {"leaseToken": task["lease"]["token"]}
            while not over.is_set():
                for kind, request in (("renewal", ("POST", f"{path}/lease/renew", token)), ("read", ("GET", path))):
                    started = time.monotonic()
                    status, _ = await holder.send(*request)
                    outcomes[status] += 1
                    waits[kind].append(time.monotonic() - started)
                memory.append(stage.resident_mb(self.server.process.pid))
                await asyncio.sleep(0.1)
            await holder.send("POST", f"{path}/release", token)

        held = [(holder, (await holder.post("/tasks/claim-next"))["task"]) for holder in self.holders]
        holding = asyncio.gather(*(hold(*each) for each in held))
        self.name = f"{self.engine}: {name}"
        yield
        over.set()
        await holding
        for kind, seconds in waits.items():
            median = sorted(seconds)[len(seconds) // 2]
            self.show(f"slowest {kind}", max(seconds) * 1000, "ms", f"of others; median {median * 1000:,.0f}")
        self.show("others' calls refused", outcomes.total() - outcomes[200], note=f"of {outcomes.total():,}")
        quarters = [memory[len(memory) * at // 4] for at in range(4)]
        self.show("memory at most", max(memory), "MB", f"each quarter from {', '.join(f'{mb:.0f}' for mb in quarters)}")
        expired = (await self.admin.get("/events?type=lease_expired"))["items"]
        assert not expired, f"{len(expired)} live leases expired"

    def show(self, what, *figure, **note):
        stage.show(f"{self.name}, {what}", *figure, **note)

    async def overload(self, name, tokens, *request):
        async def step(agent):
            await agent.call(*request)

        seconds = self.given.seconds
        # Batches grow with the number of callers, so a few would understate what the server can take.
        many = [await connect(self.server.url, agent.head) for agent in self.agents * 8]
        capacity = await load.rate(step, many, seconds / 2)
        for connection in many:
            connection.close()
        callers = await self.callers(tokens)
        async with self.watched(name):
            self.show("capacity", capacity, "a second")
            started = time.monotonic()
            outcomes = await offer(callers, 2 * capacity, seconds, *request)
            seconds = time.monotonic() - started
            self.show("served", outcomes.pop(200, 0) / seconds, "a second")
            self.show("shed with 503", outcomes.pop(503, 0) / seconds, "a second")
            self.show("unsent", outcomes.pop("unsent", 0) / seconds, "a second", "for want of a connection")
            assert not outcomes, outcomes

    async def writes(self):
        await self.overload("writes of all", len(self.agents), "POST", "/v1/tasks", TASK)

    async def write_flood(self):
        await self.overload("writes of one", 1, "POST", "/v1/tasks", TASK)

    async def read_flood(self):
        await self.overload("reads of one", 1, "GET", "/v1/tasks?limit=200")

    async def streams(self):
        large = {**TASK, "description": "word " * 2_000}

        async def step(agent):
            await agent.post("/tasks", **large)

        request = f"GET /v1/events HTTP/1.1\r\n{self.agents[0].head}accept: text/event-stream\r\n\r\n".encode()
        with ExitStack() as unread:
            async with self.watched("unread streams"):
                for _ in range(self.given.streams):
                    unread.enter_context(socket.create_connection(("127.0.0.1", self.server.port))).sendall(request)
                self.show("writes of 10 KB", await load.rate(step, self.agents[:8], self.given.seconds), "a second")


PARTS = ["writes", "write_flood", "read_flood", "streams"]


async def measure(engine, server, given, part):
    bench = Bench(engine, server, given)
    await bench.prepare()
    await getattr(bench, part)()


def main():
    given = stage.arguments(__doc__, parts=PARTS, seconds=15.0, tokens=64, connections=4_000, streams=200)
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (given.connections + given.streams + 1_000, hard))
    for engine in given.engines:
        with stage.places(engine) as new_place:
            for part in given.parts:
                with Server(new_place()) as server:
                    uvloop.run(measure(engine, server, given, part))


if __name__ == "__main__":
    main()
