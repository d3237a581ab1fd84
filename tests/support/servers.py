"""`callboard serve` as a real process."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

CALLBOARD = str(Path(sys.executable).with_name("callboard"))


def environment(**extra):
    """The test's environment, less anything that points at a developer's own board."""
    return {name: value for name, value in os.environ.items() if not name.startswith("CALLBOARD_")} | extra


class Server:
    """On an empty store, `admin_secret` and `agent_secret` are those of the first start."""

    def __init__(self, place, *flags, program=CALLBOARD):
        self.command = [program, "serve", "--data", str(place.data), *(place.flags() if place.db else ()), *flags]
        self.port = 0
        self.admin_secret = self.agent_secret = None

    def start(self):
        """After a stop, it starts again on the same port."""
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        command = [*self.command, "--port", str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self._log, env=environment())
        self.greeting = self.process.stdout.read1().decode()
        address = re.match(r"callboard listening on (http://\S+:(\d+))", self.greeting)
        assert address, self.greeting + self.log()
        self.url, self.port = address[1], int(address[2])
        if secrets := re.findall(r"cb_[\w-]+", self.greeting):
            self.admin_secret, self.agent_secret = secrets[:2]
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def log(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
