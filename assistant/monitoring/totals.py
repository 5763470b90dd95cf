"""The counts of all processes and hosts, summed in the database.

Each process adds what it has counted every few seconds, so any web process can answer for all, and a restart resets
nothing. A killed process loses its last few seconds.
"""

import json
import threading
from collections.abc import Iterator

import structlog
from django.db import Error, connection, transaction
from prometheus_client import Metric

from assistant.monitoring import instruments
from assistant.monitoring.models import Sample

log = structlog.get_logger(__name__)

SECONDS = 5
# Plain SQL, as the ORM's upsert can only replace a value.
ADD = """
    INSERT INTO monitoring_sample (name, labels, value) VALUES (%s, %s, %s)
    ON CONFLICT (name, labels) DO UPDATE SET value = monitoring_sample.value + excluded.value
"""
SUFFIXES = {"counter": ("_total",), "histogram": ("_bucket", "_count", "_sum")}

Series = tuple[str, str]  # name, labels

_stored: dict[Series, float] = {}
_storing = threading.Lock()


def store() -> None:
    """Add what this process has counted since the last time. If the database is away, it is kept for the next."""
    with _storing:
        counted = _counted()
        if all(value == _stored.get(series, 0) for series, value in counted.items()):
            return
        # In one order, so that two processes cannot deadlock. Zeros too, the first time: a histogram needs them.
        rows = sorted(
            (*series, value - _stored.get(series, 0))
            for series, value in counted.items()
            if value != _stored.get(series)
        )
        try:
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.executemany(ADD, rows)
        except Error as error:
            log.warning("metrics not stored yet", error=type(error).__name__)
        else:
            _stored.update(counted)


def collect() -> Iterator[Metric]:
    store()
    values = dict.fromkeys(_counted(), 0.0)
    values |= {(name, labels): value for name, labels, value in Sample.objects.values_list("name", "labels", "value")}
    samples = sorted(((name, json.loads(labels), value) for (name, labels), value in values.items()), key=_order)
    for own in instruments.REGISTRY.collect():
        family = Metric(own.name, own.documentation, own.type)
        for name, labels, value in samples:
            if name in _names(own):
                family.add_sample(name, labels, value)
        yield family


def _counted() -> dict[Series, float]:
    return {
        (sample.name, json.dumps(sample.labels, sort_keys=True)): sample.value
        for family in instruments.REGISTRY.collect()
        for sample in family.samples
        if sample.name in _names(family)
    }


def _names(family: Metric) -> list[str]:
    return [family.name + suffix for suffix in SUFFIXES[family.type]]


def _order(sample: tuple[str, dict[str, str], float]) -> tuple[list[str], str, float]:
    """The format wants a histogram's lines together, and its buckets rising."""
    name, labels, _value = sample
    return [value for label, value in labels.items() if label != "le"], name, float(labels.get("le", 0))
