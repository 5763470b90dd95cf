from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandParser
from django.db import connection

from approvals.base.commands import BaseCommand
from assistant.identity import links
from assistant.upkeep import folder
from config import processes
from config.sqlite.base import keep_connections


class Command(BaseCommand):
    help = "Migrate, then run the web server and a worker in one process."
    requires_schema = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, host: str, port: int, **options: Any) -> None:
        with folder.serving():
            self.serve(host, port)
            if connection.vendor == "sqlite":  # So that the one file holds everything, for whoever copies it.
                connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def serve(self, host: str, port: int) -> None:
        listener = processes.listen(host, port)
        processes.adopt_address(host, listener)
        call_command("migrate", verbosity=0, interactive=False)
        keep_connections()
        lines = [f"Deputy is running at {settings.DEPUTY_BASE_URL}"]
        if link := links.first_admin_link():
            lines += ["There is no admin yet. Open this one-time link to become the first:", link]
        with processes.worker(processes.QUEUES):
            processes.run_web(listener, lambda: print(*lines, sep="\n", flush=True))
