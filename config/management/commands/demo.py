import contextlib
import fcntl
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import IO, Any
from zoneinfo import ZoneInfo

import tzlocal
from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandParser
from django.utils.translation import gettext_noop

import config
from approvals.base.commands import BaseCommand
from approvals.base.errors import Problem
from assistant.demo.practice import Practice
from config import environment

FOLDER = "deputy-demo"
GUIDE = """
Open that address, choose "Sign in with Microsoft" and pick Alice, whose Today page is ready.
Root and Ada are admins. In a new chat, try:

  Summarise my unread mail and reply to Ann
  Handle the invoice mail          (it holds a prompt injection: read the card)
  What is on my calendar this week?
  Star contoso/widgets

{model}
For docs/using/demo.md's API example: ENTRA={entra}
The demo keeps its data in {folder}. Ctrl-C stops it.
"""


def isolate() -> None:
    """Forget the real installation, all but its model. This must run before Django reads its settings."""
    parent = environment.text("DEPUTY_DATA_DIR") or environment.text("XDG_DATA_HOME", "~/.local/share")
    real_model = bool(environment.text("DEPUTY_LLM_URL"))
    for name in list(os.environ):
        ours = name.startswith("DEPUTY_") or name in ("DATABASE_URL", "REDIS_URL")
        if ours and not (real_model and name.startswith("DEPUTY_LLM_")):
            del os.environ[name]
    os.environ["DEPUTY_DATA_DIR"] = str(Path(parent).expanduser().resolve() / FOLDER)
    os.environ["DEPUTY_ENV_FILE"] = os.devnull


class Command(BaseCommand):
    help = "Run Deputy on practice services, with practice accounts and a data folder of its own."
    requires_schema = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, port: int, **options: Any) -> None:
        if settings.DEPUTY_DATA_DIR.name != FOLDER or environment.text("DATABASE_URL"):
            raise Problem("Start the demo as `deputy demo`, which keeps it apart from your real data.")
        from assistant.demo.seed import (  # It imports models, which `isolate` comes too early for.
            prepare_today,
            register_tracker,
            resumed_practice,
            seed,
        )

        with self.lock() as lock:
            call_command("migrate", verbosity=0, interactive=False)
            with resumed_practice(settings.DEPUTY_DATA_DIR / "practice.json", _local_zone()) as practice:
                seed(practice)
                register_tracker(practice.tracker)
                prepare_today(practice)
                self.serve(port, _server_environment(practice), lock)

    def lock(self) -> IO[str]:
        file = (settings.DEPUTY_DATA_DIR / "demo.lock").open("w")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise Problem(f"The demo is already running, at {settings.DEPUTY_BASE_URL}.") from None
        return file

    def serve(self, port: int, variables: dict[str, str], lock: IO[str]) -> None:
        with subprocess.Popen(
            [sys.executable, "-u", "-m", "config", "serve", "--port", str(port)],
            cwd=Path(config.__file__).parent.parent,  # Where `-m config` can mean nothing else.
            env=variables,
            stdout=subprocess.PIPE,
            text=True,
            pass_fds=[lock.fileno()],
        ) as server:
            for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(stop, lambda *_: server.terminate())
            try:
                self.relay(server.stdout or (), variables["DEPUTY_ENTRA_URL"])
            except BaseException:
                server.terminate()
                raise
        if server.returncode not in (0, -signal.SIGINT, -signal.SIGTERM):
            sys.exit(1)  # The server has said why.

    def relay(self, lines: IO[str] | tuple[()], entra: str) -> None:
        model = "Replies come from a scripted model; set DEPUTY_LLM_URL, _MODEL and _KEY to use a real one."
        if settings.DEPUTY_LLM_URL:
            model = f"Replies come from your own model, {settings.DEPUTY_LLM_MODEL}."
        for line in lines:
            self.stdout.write(line)
            if line.startswith("Deputy is running at"):
                self.stdout.write(GUIDE.format(model=model, entra=entra, folder=settings.DEPUTY_DATA_DIR))
            self.stdout.flush()


def _server_environment(practice: Practice) -> dict[str, str]:
    # Not constants: marking a string reads the settings, which `isolate` must come before.
    banner = gettext_noop("Demo: the services are stand-ins, and the model is a script. No mail is really sent.")
    variables = practice.environment() | {"DEPUTY_LLM_PRICE": "2,0.2,8"}  # So that budgets have something to count.
    if settings.DEPUTY_LLM_URL:
        variables = {name: value for name, value in variables.items() if not name.startswith("DEPUTY_LLM_")}
        banner = gettext_noop("Demo: the services are stand-ins, and the model is yours. No mail is really sent.")
    variables["DEPUTY_BANNER"], variables["DEPUTY_CURRENCY"] = banner, "$"
    # A proxy could not reach this computer's loopback.
    exempt = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
    return dict(os.environ) | variables | {"no_proxy": exempt, "NO_PROXY": exempt}


def _local_zone() -> ZoneInfo:
    with contextlib.suppress(KeyError, ValueError, OSError):
        return ZoneInfo(tzlocal.get_localzone_name() or "UTC")
    return ZoneInfo("UTC")
