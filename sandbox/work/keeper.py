"""The standing duties of a host's worker: run its broker, report that it is alive, and reap."""

import itertools

import structlog

from approvals.base import threads
from approvals.base.long_calls import long_call
from approvals.base.queue import stopping
from sandbox import hosts, reaper
from sandbox.broker.server import Broker
from sandbox.errors import EngineError

log = structlog.get_logger(__name__)

ROUNDS_PER_REPORT = hosts.REPORT_SECONDS
ROUNDS_PER_REAPING = 60


def start() -> None:
    threads.start("sandbox keeper", _keep)


def _keep() -> None:
    broker = None
    for round_ in itertools.count():
        try:
            # Of several workers on a host one has the broker, and another takes over within a second of its death.
            broker = broker or Broker.start()
            if round_ % ROUNDS_PER_REPORT == 0:
                hosts.report()
            if round_ % ROUNDS_PER_REAPING == 0:
                reaper.reap()
        except EngineError:
            pass  # It is in the report, and an installation without Docker is no fault to log.
        except Exception as error:
            if round_ % ROUNDS_PER_REAPING == 0:
                log.warning("the sandbox host's upkeep failed", error=str(error))
        with long_call():
            if stopping.wait(1):
                return
