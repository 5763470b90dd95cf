"""A Deputy whose parts can be killed one by one."""

import json
import os
import secrets
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
from cryptography.fernet import Fernet

from tests.support.installation import Installation
from tests.support.services import Postgres, Redis, wait_until

READY = {
    "serve": "Deputy is running",
    "web": "Deputy is running",
    "worker": "Working on",
}


class Process:
    """One `deputy` process, with a port and a log of its own."""

    def __init__(self, command, installation):
        self.command, self.installation = command, installation
        self.starts = 0

    def start(self):
        self.installation.start(self.command)
        self.starts += 1
        wait_until(self._is_ready, 240, f"deputy {self.command} to start")

    def _is_ready(self):
        assert not self.has_died, f"deputy {self.command} ended:\n{self.installation.log[-3000:]}"
        return self.installation.log.count(READY[self.command]) >= self.starts

    @property
    def has_died(self):
        """Without having been killed."""
        return any(process.poll() is not None for process in list(self.installation.processes.values()))

    def kill(self):
        self.installation.kill()

    def signal(self, number):
        self.installation.processes[self.command].send_signal(number)


class Server:
    has_died = False

    def __init__(self, service, how):
        self.service, self.how = service, how

    def start(self):
        self.service.start()

    def kill(self):
        self.service.process.send_signal(self.how)
        self.service.process.wait()


class Deployment:
    """`parts` has all that can be killed, by name. Whatever is started is left to the ExitStack to end."""

    def __init__(self, stack, folder, stand_ins, *, scaled, lease):
        self.scaled, self.lease, self.stand_ins, self.parts = scaled, lease, stand_ins, {}
        environment = stand_ins.environment() | {
            "DEPUTY_ENV_FILE": os.devnull,
            "DEPUTY_SECRET_KEY": secrets.token_urlsafe(48),
            "DEPUTY_AUDIT_KEY": secrets.token_urlsafe(48),
            "DEPUTY_VAULT_KEYS": Fernet.generate_key().decode(),
            "DEPUTY_LEASE_SECONDS": lease,
            "DEPUTY_MESSAGES_PER_MINUTE": 1000,  # Or it would turn the person with many chats away.
            "DOCKER_HOST": f"unix://{folder}/no-docker",
        }
        if scaled:
            self.postgres, redis = Postgres(durable=True).start(), Redis().start()
            stack.callback(self.postgres.close)
            stack.callback(redis.close)
            environment |= {"DATABASE_URL": self.postgres.url(), "REDIS_URL": redis.url()}
            # SIGQUIT is PostgreSQL's own crash: no checkpoint, and the next start recovers from the write-ahead log.
            self.parts = {"PostgreSQL": Server(self.postgres, signal.SIGQUIT), "Redis": Server(redis, signal.SIGKILL)}
        names = ["web 1", "web 2", "worker 1", "worker 2"] if scaled else ["serve"]
        self.processes = {
            name: Process(name.split()[0], Installation(folder / name.replace(" ", "-"), scaled=scaled, **environment))
            for name in names
        }
        for process in self.processes.values():
            stack.callback(process.kill)
        self.parts |= self.processes
        self.first = self.processes[names[0]].installation
        self.workers = [each for each in self.processes.values() if each.command in ("worker", "serve")]
        self.urls = [each.installation.url for each in self.processes.values() if each.command in ("web", "serve")]

    def start(self, people):
        """Add these people and the admin `root`, and start every process. `keys` then has their API keys."""
        if self.scaled:
            self.first.run("migrate")
        practice = self.stand_ins
        self.tokens = {name: practice.entra.issue(practice.people.add(name).name) for name in people}
        given = {
            "tokens": self.tokens,
            "url": f"{practice.jobs.url}/api/v2/job_templates/restart-server/launch/",
            "secret": practice.jobs.secret,
        }
        seeded = self.first.run("shell", "-c", "from tests.chaos.seeding import main; main()", stdin=json.dumps(given))
        self.keys = json.loads(seeded.stdout.splitlines()[-1])
        with ThreadPoolExecutor(len(self.processes)) as pool:
            list(pool.map(Process.start, self.processes.values()))

    def add_schedules(self, wanted):
        script = "from tests.chaos.seeding import add_schedules; add_schedules()"
        self.first.run("shell", "-c", script, stdin=json.dumps(wanted))

    def rows(self, query):
        file = self.first.folder / "deputy.sqlite3"
        with closing(psycopg.connect(self.postgres.url()) if self.scaled else sqlite3.connect(file, 30)) as database:
            return database.execute(query).fetchall()
