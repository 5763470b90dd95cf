"""A whole Deputy in processes of its own, started the way an operator starts it.

Embedded it is `deputy serve`. Scaled (TEST_BACKEND=scaled, or `scaled=True`) it is `web` and `worker`.
"""

import itertools
import json
import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import httpx2
import redis

from tests.support import databases
from tests.support.services import free_port, wait_until

MANAGE = Path(__file__).parents[2] / "manage.py"
SCALED = os.environ.get("TEST_BACKEND") == "scaled"
REDIS_DATABASES = itertools.cycle(range(1, 16))  # 0 belongs to the tests' own process.


class Installation:
    """Keyword arguments are environment variables. Without DATABASE_URL it gets a fresh database of its own."""

    def __init__(self, folder, *, scaled=SCALED, **environment):
        self.folder, self.scaled, self.port = Path(folder), scaled, free_port()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = {}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")}
        self.environment = inherited | {
            "DATABASE_URL": "",
            "REDIS_URL": "",
            "DEPUTY_DATA_DIR": str(self.folder),
            "DEPUTY_BASE_URL": self.url,
            **{name: str(value) for name, value in environment.items()},
        }
        if "DATABASE_URL" not in environment:
            self._provide_scaled() if scaled else databases.make_sqlite(self.folder / "deputy.sqlite3")

    def _provide_scaled(self):
        database = databases.make_postgres(os.environ["DATABASE_URL"], f"deputy_{uuid.uuid4().hex}")
        self.environment["DATABASE_URL"] = database
        self.environment["REDIS_URL"] = f"{os.environ['REDIS_URL'].rpartition('/')[0]}/{next(REDIS_DATABASES)}"
        with redis.Redis.from_url(self.environment["REDIS_URL"]) as client:
            client.flushdb()

    @property
    def parts(self):
        return ["web", "worker"] if self.scaled else ["serve"]

    @property
    def log(self):
        """All that its servers have printed, over all their restarts."""
        return (self.folder / "log").read_text(errors="replace")

    def start(self, *parts):
        """Start these parts, or all that are not running, and wait until the web server answers."""
        for part in parts or [part for part in self.parts if part not in self.processes]:
            port = ["--port", str(self.port)] if part in ("serve", "web") else []
            with (self.folder / "log").open("ab") as log:
                self.processes[part] = subprocess.Popen(
                    [sys.executable, MANAGE, *part.split(), *port],
                    env=self.environment,
                    cwd=self.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
        if self.processes.keys() & {"serve", "web"}:
            wait_until(self._answers, 240, "Deputy to start")
        return self

    def _answers(self):
        for part, process in self.processes.items():
            assert process.poll() is None, f"deputy {part} ended:\n{self.log}"
        try:
            # Plain HTTP. Loading the certificates for each try would take CPU from the server that is starting.
            return httpx2.get(f"{self.url}/ping", trust_env=False, verify=False, timeout=10).is_success
        except httpx2.TransportError:
            return False

    def stop(self, *parts, how=signal.SIGTERM):
        stopping = [self.processes.pop(part) for part in parts or list(self.processes)]
        for process in stopping:
            process.send_signal(how)
        for process in stopping:
            try:
                process.wait(60)
            finally:
                process.kill()

    def kill(self, *parts):
        self.stop(*parts, how=signal.SIGKILL)

    def restart(self):
        """Kill everything without warning, and start it again."""
        self.kill()
        return self.start()

    def run(self, *arguments, stdin="", check=True, seconds=180):
        """Run a `deputy` command, and give its CompletedProcess."""
        command = [sys.executable, MANAGE, *map(str, arguments)]
        result = subprocess.run(
            command, env=self.environment, cwd=self.folder, input=stdin, capture_output=True, text=True, timeout=seconds
        )
        assert not (check and result.returncode), f"deputy {arguments[0]} failed:\n{result.stdout}{result.stderr}"
        return result

    def last_line(self, *arguments):
        return self.run(*arguments).stdout.splitlines()[-1]

    def add_user(self, name, *options):
        self.run("users", "add", name, "--email", f"{name}@contoso.example", *options)

    def connect(self, name, provider, tokens):
        self.run("connections", "import", name, provider, stdin=json.dumps(tokens))

    def key(self, name, *scopes):
        options = [f"--scope={scope}" for scope in scopes or ("chat", "approve", "tasks")]
        return self.last_line("apikeys", "create", name, *options)

    def client(self, key=""):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx2.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60)
