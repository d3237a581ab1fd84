"""`callboard work` as a real process, with shell scripts for agents."""

import asyncio
import inspect
import subprocess
from pathlib import Path

import pytest

from tests.support.servers import CALLBOARD, environment

SQLITE_ONLY = pytest.mark.parametrize("new_place", ["sqlite"], indirect=True, scope="session")

# A shell and its child that both ignore TERM, as the worst of agents would.
STUBBORN = "trap '' TERM; sleep 120 & echo $$ $! > pids.new; mv pids.new pids; echo working; wait"
ENDLESS = "echo $$ > pids.new; mv pids.new pids; echo working; exec sleep 120"


def until(name):
    """Shell that waits for a file, and gives up in the end so that a failed test leaves nothing."""
    return f"n=0; while [ ! -e {name} ] && [ $((n += 1)) -lt 2400 ]; do sleep 0.05; done"


async def eventually(check):
    async with asyncio.timeout(60):
        while True:
            found = check()
            if found := await found if inspect.isawaitable(found) else found:
                return found
            await asyncio.sleep(0.03)


async def reaches(api, task, status):
    async def there():
        now = await api.task(task)
        return now if now["status"] == status else None

    return await eventually(there)


async def outcomes(api, task):
    return [each["outcome"] for each in await api.items(f"/tasks/{task['id']}/attempts")]


async def artifacts(api, task):
    return {each["name"]: each["content"]["text"] for each in await api.items(f"/tasks/{task['id']}/artifacts")}


def alive(pids):
    """A zombie is dead: in a container nothing may ever reap it."""
    states = subprocess.run(["ps", "-o", "stat=", "-p", ",".join(pids)], capture_output=True, text=True).stdout
    return [state for state in states.split() if not state.startswith("Z")]


class Runner:
    def __init__(self, process, log):
        self.process, self._log = process, log

    def said(self):
        return self._log.read_bytes().decode()

    async def says(self, words):
        await eventually(lambda: words in self.said() or self.process.poll() is not None)
        assert words in self.said()

    async def exit(self):
        await eventually(lambda: self.process.poll() is not None)
        assert "Traceback" not in self.said(), self.said()
        return self.process.returncode


class Rig:
    """Runners work in `folder`."""

    def __init__(self, folder: Path):
        self.folder, self.runners = folder / "checkout", []
        self.folder.mkdir()

    def start(self, url, agent, script, *flags, **variables):
        command = ["sh", "-c", script] if isinstance(script, str) else script
        log = self.folder.parent / f"runner-{len(self.runners)}.log"
        variables = {"CALLBOARD_URL": url, "CALLBOARD_TOKEN": agent.secret, "TMPDIR": str(log.parent), **variables}
        with log.open("wb") as file:
            process = subprocess.Popen(
                [CALLBOARD, "work", *flags, "--", *command],
                cwd=self.folder,
                env=environment(**variables),
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        self.runners.append(Runner(process, log))
        return self.runners[-1]

    async def once(self, *arguments, **variables):
        runner = self.start(*arguments, "--once", **variables)
        assert await runner.exit() == 0, runner.said()
        return runner

    async def read(self, name):
        await eventually((self.folder / name).exists)
        return (self.folder / name).read_text()

    def touch(self, name):
        (self.folder / name).touch()

    async def pids(self):
        pids = (await self.read("pids")).split()
        assert len(alive(pids)) == len(pids)
        return pids

    def close(self):
        for runner in self.runners:
            runner.process.kill()
            runner.process.wait()
            print(runner.said())
