import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

import config
from approvals.base.commands import BaseCommand
from approvals.base.errors import Problem
from approvals.base.text import for_terminal
from assistant.evaluation import job, report
from assistant.llm import endpoints
from config import evaluation

# Of the real installation's settings, only those about reaching the model and waiting for it apply.
KEPT = ("DEPUTY_HTTP_HOSTS", "DEPUTY_CA_FILE", "DEPUTY_LLM_SILENCE_SECONDS", "DEPUTY_RUN_SECONDS", "DEPUTY_RUN_STEPS")


class Command(BaseCommand):
    help = "Give a model everyday jobs on the practice services, and count how many it does and what they cost."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("names", nargs="*", metavar="JOB", help="run only these jobs or areas")
        parser.add_argument("--model", metavar="NAME", help="one of `deputy models list`, if not the default")
        parser.add_argument("--json", action="store_true", dest="as_json", help="print JSON, transcripts included")
        parser.add_argument("--transcripts", action="store_true", help="print each job's messages and tool calls")
        parser.add_argument("--list", action="store_true", dest="listing", help="list the jobs, and run none")

    def handle(
        self, names: list[str], model: str | None, as_json: bool, transcripts: bool, listing: bool, **options: Any
    ) -> None:
        jobs = job.chosen(names)
        if listing:
            rows = ({"job": each.name, "area": each.area, "ask": " / ".join(each.ask)} for each in jobs)
            return self.show(rows, as_json=as_json, empty="")
        server = endpoints.named(model) if model else endpoints.default()

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        entries: list[report.Entry] = []
        try:
            for entry in _run(names, server.environment()):
                entries.append(entry)
                self.progress(entry, f"{len(entries)}/{len(jobs)}", transcripts)
        except KeyboardInterrupt:
            raise Problem(f"Stopped after {len(entries)} of {len(jobs)} jobs.") from None
        if as_json:
            whole = {"model": server.model, "total": report.total(entries), "jobs": entries}
            self.stdout.write(json.dumps(whole, indent=2, ensure_ascii=False))
        else:
            self.summary(server.model, entries)

    def progress(self, entry: report.Entry, count: str, transcript: bool) -> None:
        lines = [f"{count:>7}  {'done' if entry['done'] else 'MISS'}  {entry['name']} ({entry['seconds']:.0f} s)"]
        lines += [f"{part['kind']:>13}: {part['text']}" for part in entry["transcript"] if transcript]
        self.stderr.write(for_terminal("\n".join(lines)), style_func=str)

    def summary(self, model: str, entries: list[report.Entry]) -> None:
        if misses := [entry for entry in entries if not entry["done"]]:
            self.stdout.write("\nMisses. `deputy eval JOB --transcripts` runs one again and shows what happened.")
            for entry in misses:
                self.stdout.write(for_terminal(f"  {entry['name']}: {' '.join(entry['why'])}"))
        self.stdout.write(for_terminal(f"\n{model} did {len(entries) - len(misses)} of {len(entries)} jobs.") + "\n\n")
        self.show(report.table(entries), as_json=False, empty="")


def _run(names: Sequence[str], model: dict[str, str]) -> Iterator[report.Entry]:
    with tempfile.TemporaryDirectory(prefix=evaluation.FOLDER_PREFIX) as folder, Path(folder, "log").open("w+") as log:
        with subprocess.Popen(
            [sys.executable, "-m", evaluation.__name__, *names],
            cwd=Path(config.__file__).parent.parent,  # Where `-m config` can mean nothing else.
            env=_apart(folder) | model,
            stdout=subprocess.PIPE,
            stderr=log,
        ) as process:
            try:
                yield from map(json.loads, process.stdout or ())
            except BaseException:
                process.kill()
                raise
        if process.returncode:
            log.seek(0)
            raise Problem((log.readlines() or ["The jobs' process was killed."])[-1].strip())


def _apart(folder: str) -> dict[str, str]:
    """This process's environment, without the real installation."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in KEPT or not (name.startswith("DEPUTY_") or name in ("DATABASE_URL", "REDIS_URL"))
    }
    # A proxy could not reach the practice services on this computer's loopback.
    exempt = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
    own = {"DEPUTY_DATA_DIR": folder, "DEPUTY_ENV_FILE": os.devnull, "DEPUTY_MESSAGES_PER_MINUTE": "1000"}
    return kept | own | {"no_proxy": exempt, "NO_PROXY": exempt}
