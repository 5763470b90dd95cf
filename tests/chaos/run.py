"""One fault run, from an empty database to its counts."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from random import Random

import httpx2

from tests.chaos import records, storm, takeover, tally, trouble
from tests.chaos.deployment import Deployment
from tests.chaos.ledger import Ledger
from tests.chaos.people import PATIENCE_SECONDS, Person
from tests.chaos.stand_ins import StandIns
from tests.support.services import wait_until

UNENDED = "SELECT id FROM chat_run WHERE ended_at IS NULL"
UNFIRED = "SELECT id FROM schedules_schedule WHERE id NOT IN (SELECT schedule_id FROM schedules_firing)"


@dataclass
class Report:
    kills: Counter
    figures: dict[str, int]
    faults: dict[str, list]
    takeovers: list[float]
    troubles: dict[str, trouble.Result]
    seconds: float


def fault_run(folder, *, scaled, seed, actions, people, lease, spacing, takeovers=False, troubles=False):
    """The storm lasts until that many actions are approved and every part has been killed. Logs stay in `folder`."""
    began, ledger, finish = time.monotonic(), Ledger(), threading.Event()
    with ExitStack() as stack:
        deployment = Deployment(stack, folder, stack.enter_context(StandIns(ledger)), scaled=scaled, lease=lease)
        deployment.start([f"person{number}" for number in range(people)])
        client = stack.enter_context(httpx2.Client(trust_env=False, timeout=60))
        cast = [Person(number, deployment, client, ledger, Random(f"{seed} {number}")) for number in range(people)]

        victims = [name for name, each in deployment.processes.items() if each.command in ("worker", "serve")]
        waits = [takeover.measure(deployment, cast, victim) for victim in victims if takeovers]
        situations = trouble.measure(deployment, cast[0], cast[1:5]) if troubles else {}
        owners = [cast[number % people] for number in range(actions // 4)]
        ledger.scheduled += [f"Never mind {person.new_name()}" for person in owners]
        deployment.add_schedules([(person.name, text) for person, text in zip(owners, ledger.scheduled, strict=True)])
        before = len(ledger.approved), len(ledger.effects)

        with ThreadPoolExecutor(people) as pool:
            working = [pool.submit(person.work, finish) for person in cast]

            def progress():
                return len(ledger.approved) - before[0]

            def enough():
                return progress() >= actions or any(future.done() for future in working)

            try:
                wait_until(lambda: len(ledger.effects) > before[1], PATIENCE_SECONDS, "the first action")
                kills = storm.rage(deployment, Random(seed), progress=progress, spacing=spacing, enough=enough)
            except BaseException:
                for person in cast:
                    person.dismissed = True  # Nothing will come back for them to wait for.
                raise
            finally:
                finish.set()
            for future in working:
                future.result()

        with suppress(AssertionError):  # The tally names those that are left.
            wait_until(lambda: not deployment.rows(UNFIRED), actions + 30)
            wait_until(lambda: not deployment.rows(UNENDED), lease + 30)
        ledger.surprises += [f"{name} ended by itself" for name, part in deployment.parts.items() if part.has_died]
        stored = records.read(deployment)
    figures, faults = tally.figures(ledger, stored), tally.faults(ledger, stored)
    return Report(kills, figures, faults, waits, situations, time.monotonic() - began)
