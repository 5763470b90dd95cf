"""The process in which `deputy eval` runs its jobs: a worker and the practice services, on a throwaway data folder.

It takes the jobs' names, and prints each one's entry as a line of JSON.
"""

import json
import os
import sys
import time
from collections.abc import Sequence

import django
from django.core.management import call_command

from assistant.demo.practice import Practice

FOLDER_PREFIX = "deputy-eval-"


def main(names: Sequence[str]) -> None:
    if FOLDER_PREFIX not in os.environ.get("DEPUTY_DATA_DIR", "") or "DATABASE_URL" in os.environ:
        sys.exit("Start this as `deputy eval`, which keeps it apart from your real data.")
    with Practice() as practice:
        # The settings hold the services' addresses, so nothing that reads them can be imported before this.
        os.environ |= {name: value for name, value in practice.environment().items() if "_LLM_" not in name}
        django.setup()
        from assistant.evaluation import job, meter, running
        from config import processes

        call_command("migrate", verbosity=0, interactive=False)
        requests = meter.Meter()
        with processes.worker(["celery"]):  # Not the sandbox's queue: no job may start a container.
            processes.start_scheduler()
            for each in job.chosen(names):
                entry = running.run_job(each, practice, requests, wait=lambda: time.sleep(0.2))
                if not requests.answered:  # Every other job would fail in the same way.
                    sys.exit(entry["why"][0])
                print(json.dumps(entry), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
