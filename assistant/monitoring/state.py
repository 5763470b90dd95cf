"""How things stand now, read from the database and the broker when somebody asks."""

import json
import time
from collections.abc import Iterator
from datetime import timedelta

import structlog
from celery import current_app
from django.conf import settings
from django.db.models import Count, Min, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _
from kombu.exceptions import KombuError
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from redis import RedisError

from approvals.models import Approval, Outcome, Status
from assistant.chat.models import ACTIVE, Run, Usage
from assistant.monitoring.models import Sample
from sandbox import hosts, journal
from sandbox.models import Task

log = structlog.get_logger(__name__)

SWEPT = "deputy_last_sweep_timestamp_seconds"
BEAT = "deputy_last_beat_timestamp_seconds"
OVERDUE = timedelta(seconds=30)
SILENT_SECONDS = 120


def active_runs() -> dict[str, int]:
    counts = Run.objects.filter(root=None, ended_at=None).values_list("status").annotate(Count("pk"))
    return {status.value: 0 for status in ACTIVE} | dict(counts)


def overdue_runs() -> int:
    """Those that no worker has come for. A sweep keeps moving a queued run's `due_at`, so its age counts too."""
    long_ago = timezone.now() - OVERDUE
    never_started = Run.objects.filter(due_at__isnull=False, status="queued", work_seconds=0, root=None)
    return (Run.objects.filter(due_at__lt=long_ago) | never_started.filter(created_at__lt=long_ago)).count()


def waiting_approvals() -> QuerySet[Approval]:
    return Approval.objects.filter(status=Status.PENDING)


def unknown_outcomes() -> QuerySet[Approval]:
    return Approval.objects.filter(outcome=Outcome.UNKNOWN, checked_at=None)


def note_sweep() -> None:
    Sample.objects.update_or_create(name=SWEPT, labels="{}", defaults={"value": time.time()})


def last_sweep() -> float:
    return Sample.objects.filter(name=SWEPT).values_list("value", flat=True).first() or 0


def expect_beat(queue: str) -> None:
    """A queue that has never answered is silent from when it was first asked."""
    Sample.objects.get_or_create(name=BEAT, labels=json.dumps({"queue": queue}), defaults={"value": time.time()})


def note_beat(queue: str) -> None:
    Sample.objects.filter(name=BEAT, labels=json.dumps({"queue": queue})).update(value=time.time())


def last_beats() -> dict[str, float]:
    """When a worker last ran each queue's heartbeat."""
    rows = Sample.objects.filter(name=BEAT).values_list("labels", "value")
    return {json.loads(labels)["queue"]: at for labels, at in rows} | {"sweeps": last_sweep()}


def sweep_trouble() -> str:
    if swept := last_sweep():
        stopped = _("No sweep has run for over two minutes. Check the scheduler, the broker and the workers.")
        return stopped if time.time() - swept > SILENT_SECONDS else ""
    # Embedded, the scheduler is part of the server, so nobody can have forgotten to start it.
    return _("No sweep has run yet. Check the scheduler, the broker and the workers.") if settings.REDIS_URL else ""


def queue_depths() -> dict[str, int]:
    """Empty if the broker does not answer."""
    own = map(journal.host_queue, hosts.alive().values_list("name", flat=True))
    names = [*settings.TASK_QUEUES, journal.QUEUE, *own]
    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            return {name: broker.default_channel.queue_declare(name).message_count for name in names}
    except (KombuError, RedisError, OSError) as error:
        log.warning("queues not measured", error=type(error).__name__)
        return {}


def collect() -> Iterator[Metric]:
    yield _by("status", "deputy_runs_active", "Runs that have not ended, without sub-agents.", active_runs())
    yield GaugeMetricFamily("deputy_runs_overdue", "Runs that have lacked a worker for 30 seconds.", overdue_runs())
    spent = Usage.objects.aggregate(all=Sum("tokens"))["all"] or 0
    yield CounterMetricFamily("deputy_tokens", "Tokens charged to people, by chats and coding tasks.", spent)

    waiting = waiting_approvals().aggregate(count=Count("pk"), oldest=Min("created_at"))
    age = (timezone.now() - waiting["oldest"]).total_seconds() if waiting["oldest"] else 0
    yield GaugeMetricFamily("deputy_approvals_waiting", "Approvals that wait for a person.", waiting["count"])
    yield GaugeMetricFamily("deputy_approvals_oldest_wait_seconds", "How long the oldest of them has waited.", age)
    yield GaugeMetricFamily(
        "deputy_outcomes_unknown", "Unchecked actions that may have happened.", unknown_outcomes().count()
    )

    tasks = {"queued": Task.objects.queued().count(), "running": Task.objects.running().count()}
    yield _by("state", "deputy_tasks_active", "Coding tasks that have not ended.", tasks)
    working = hosts.alive().filter(problem="").count()
    yield GaugeMetricFamily("deputy_sandbox_hosts", "Hosts that can run coding tasks.", working)

    depths = queue_depths()
    yield GaugeMetricFamily("deputy_broker_up", "Whether the broker answers.", bool(depths))
    yield _by("queue", "deputy_queue_depth", "Messages that no worker has taken.", depths)
    yield GaugeMetricFamily(SWEPT, "When a worker last ran the sweeps' heartbeat.", last_sweep())


def _by(label: str, name: str, documentation: str, values: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(name, documentation, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
