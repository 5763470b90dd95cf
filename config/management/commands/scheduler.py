from typing import Any

from approvals.base.commands import BaseCommand
from config import processes


class Command(BaseCommand):
    help = "Queue the periodic sweeps of a scaled deployment. Workers do so too, so it is not needed."

    def handle(self, **options: Any) -> None:
        processes.require_redis("scheduler")
        processes.start_scheduler()
        processes.announce("Scheduling sweeps")
        processes.wait_for_stop()
