from typing import Any

from django.core.management.base import CommandParser

from approvals.base.commands import BaseCommand
from config import processes


class Command(BaseCommand):
    help = "Run one worker of a scaled deployment. When it is stopped, it hands its runs over."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--queue",
            action="append",
            choices=processes.QUEUES,
            help="celery (chats, and with them actions and sweeps), actions, sweeps or sandbox (coding tasks, needs "
            "Docker); by default, celery",
        )

    def handle(self, queue: list[str] | None, **options: Any) -> None:
        processes.require_redis("worker")
        queues = queue or ["celery"]
        with processes.worker(queues):
            processes.announce(f"Working on: {', '.join(queues)}")
            processes.wait_for_stop()
