"""The systems under test, each with servers of its own, and what their processes use."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import httpx2
import psutil
from cryptography.fernet import Fernet

from tests.bench.clients import DeputyChat, EventChat
from tests.support.installation import Installation
from tests.support.services import Postgres, Redis, free_port, wait_until

PEOPLE = 100


def answers(url):
    with contextlib.suppress(httpx2.TransportError):
        return httpx2.get(url, trust_env=False).is_success


class Side(contextlib.ExitStack):
    def __init__(self, name):
        super().__init__()
        self.name, self.servers = name, {}
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="deputy-bench-")))

    def provide(self, service):
        self.servers[type(service).__name__] = service.start().process
        self.callback(service.close)
        return service.url()

    def launch(self, name, command, url, **options):
        process = self.servers[name] = subprocess.Popen(command, **options)
        self.callback(process.wait)
        self.callback(process.terminate)
        wait_until(lambda: answers(url), 180, name)

    def processes(self):
        for name, server in self.servers.items():
            top = psutil.Process(server.pid)
            yield from ((name, process) for process in [top, *top.children(recursive=True)])

    def cpu_seconds(self):
        """For each server, with its children, living or ended."""
        used = dict.fromkeys(self.servers, 0.0)
        for name, process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                used[name] += sum(process.cpu_times()[:4])
        return used

    def megabytes(self):
        """For each server. Proportional set size, so that shared pages count once."""
        used = dict.fromkeys(self.servers, 0.0)
        for name, process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                used[name] += process.memory_full_info().pss / 1e6
        return used


class Model(Side):
    def start(self):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.launch("model", [sys.executable, "-m", "tests.bench.model", str(port)], f"{self.url}/last")
        return self


class Deputy(Side):
    ways = ("chat", "event_chat")

    def start(self, model, practice, *, scaled):
        environment = practice.environment() | {
            "DEPUTY_ENV_FILE": os.devnull,
            "DEPUTY_LLM_URL": f"{model.url}/v1",
            "DEPUTY_SECRET_KEY": secrets.token_urlsafe(48),
            "DEPUTY_AUDIT_KEY": secrets.token_urlsafe(48),
            "DEPUTY_VAULT_KEYS": Fernet.generate_key().decode(),
            "DATABASE_URL": self.provide(Postgres(durable=True)) if scaled else "",
            "REDIS_URL": self.provide(Redis()) if scaled else "",
        }
        self.installation = Installation(self.folder, scaled=scaled, **environment)
        self.installation.run("migrate")
        self.keys = self.seed("people", PEOPLE)
        self.callback(self.installation.kill)
        self.servers |= self.installation.start().processes
        self.url = self.installation.url
        return self

    def seed(self, function, *arguments):
        """Call a function of `seed` inside the installation."""
        script = f"import json; from tests.bench import seed; print(json.dumps(seed.{function}(*{arguments!r})))"
        result = self.installation.run("shell", "--no-imports", "--command", script, seconds=1200)
        return json.loads(result.stdout.splitlines()[-1])

    def chat(self, http, number, conversation=None):
        return DeputyChat(http, self.url, self.keys[number % PEOPLE], conversation)

    def event_chat(self, http, number):
        headers = {"Authorization": f"Bearer {self.keys[number % PEOPLE]}"}
        return EventChat(http, self.url, "/invocations", {"stream": True}, headers)


class Peer(Side):
    ways = ("chat",)

    def start(self, model, python, *, workers=1, tools=None):
        """The model must have heard from Deputy, whose prompt and tools (or the first few) the peer takes over."""
        request = self.folder / "request.json"
        heard = httpx2.get(f"{model.url}/last", trust_env=False).json()
        request.write_text(json.dumps(heard | {"tools": heard["tools"][:tools]}))
        environment = {
            "PATH": os.environ["PATH"],
            "DATABASE_URL": self.provide(Postgres(durable=True)),
            "PEER_MODEL_URL": f"{model.url}/v1",
            "PEER_REQUEST": str(request),
        }
        # One process for each port, so that chats are shared evenly, as a load balancer would share them.
        self.urls = []
        for number in range(workers):
            port = free_port()
            self.urls.append(f"http://127.0.0.1:{port}")
            options = ["--port", str(port), "--log-level", "warning", "--timeout-keep-alive", "75"]
            command = [Path(python).absolute(), "-m", "uvicorn", "app:app", *options]
            folder = Path(__file__).parent / "peer"
            self.launch(f"uvicorn {number + 1}", command, f"{self.urls[-1]}/ping", cwd=folder, env=environment)
        return self

    def chat(self, http, number):
        return EventChat(http, self.urls[number % len(self.urls)], "/chat", {"conversation_id": uuid.uuid4().hex})
