"""The `callboard` command run in the test's process, as starting a Python for each would take most of the time."""

import asyncio
import io
import json
import os
import re
import sys
from dataclasses import dataclass
from unittest import mock

from callboard.interfaces.cli.main import main
from callboard.interfaces.wiring import Site
from tests.support.servers import environment


class _Stream(io.TextIOWrapper):
    def __init__(self, terminal, content=b""):
        super().__init__(_Bytes(content), encoding="utf-8", write_through=True)
        self.terminal = terminal

    def isatty(self):
        return self.terminal


class _Bytes(io.BytesIO):
    name = "<stdin>"


@dataclass
class Run:
    status: int
    out: str
    err: str


class Shell:
    """Has environment variables, and runs commands with them."""

    def __init__(self, **variables):
        self.variables = variables

    def having(self, **variables):
        return Shell(**self.variables | variables)

    def of(self, api):
        return self.having(CALLBOARD_TOKEN=api.secret)

    async def run(self, *words, stdin=b"", terminal=False):
        return await asyncio.to_thread(self._run, [str(word) for word in words], stdin, terminal)

    def _run(self, words, stdin, terminal):
        out, err = _Stream(terminal), _Stream(False)
        variables = environment(**{"COLUMNS": "140", "LINES": "40", "TERM": "xterm", **self.variables})
        # Direct access points the process's logs at its stderr, which here is gone after the command.
        with (
            mock.patch.dict(os.environ, variables, clear=True),
            mock.patch.multiple(sys, stdin=_Stream(terminal, stdin), stdout=out, stderr=err),
            mock.patch.object(Site, "configure_logs"),
        ):
            try:
                main(words, prog_name="callboard")
            except SystemExit as end:
                return Run(end.code or 0, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    async def json(self, *words, **options):
        """What it prints into a pipe."""
        run = await self.run(*words, **options)
        assert (run.status, run.err) == (0, ""), run
        return json.loads(run.out)

    async def screen(self, *words, **options):
        """What it prints on a terminal, less the colours."""
        run = await self.run(*words, terminal=True, **options)
        assert run.status == 0, run
        return re.sub(r"\x1b\[[0-9;]*m", "", run.out)

    async def failure(self, *words, **options):
        run = await self.run(*words, **options)
        assert (run.status, run.out) == (1, ""), run
        return run.err


def rows(screen):
    return [re.split(r" {2,}", line.strip()) for line in screen.splitlines()]
