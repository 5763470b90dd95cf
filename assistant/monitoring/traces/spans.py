"""Sending a span that is already over. It is queued in memory; a collector that is away costs only its spans."""

import hashlib
import os
import threading
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from uuid import UUID

import requests
from django.conf import settings
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.environment_variables import (
    OTEL_EXPORTER_OTLP_CERTIFICATE,
    OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE,
)
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider, sampling
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator

from approvals.base import outgoing


class Chosen(threading.local, IdGenerator):
    """The SDK takes ids only from a generator."""

    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


_chosen = Chosen()


@cache
def tracer() -> trace.Tracer:
    # Not the global provider: libraries would add spans of their own to it, with URLs and error texts.
    resource = Resource.create({"service.name": "deputy"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(sampling.ALWAYS_ON, resource, id_generator=_chosen)
    own_ca = os.environ.get(OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE) or os.environ.get(OTEL_EXPORTER_OTLP_CERTIFICATE)
    session = outgoing.routed(requests.Session(), **({"verify": own_ca} if own_ca else {}))
    exporter = OTLPSpanExporter(f"{settings.DEPUTY_OTLP_URL}/v1/traces", timeout=5, session=session)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider.get_tracer("deputy")


def send(
    name: str,
    *,
    trace_id: UUID,
    key: str,
    parent: str | None,
    during: tuple[datetime, datetime],
    attributes: Mapping[str, str | int | float],
    kind: trace.SpanKind = trace.SpanKind.INTERNAL,
    failed: bool = False,
    links: Sequence[trace.Link] = (),
) -> None:
    """`key` names the span for its children, which give it as `parent`."""
    _chosen.trace_id, _chosen.span_id = trace_id.int, _span_id(key)
    context = Context()
    if parent:
        above = trace.SpanContext(trace_id.int, _span_id(parent), True, trace.TraceFlags(trace.TraceFlags.SAMPLED))
        context = trace.set_span_in_context(trace.NonRecordingSpan(above), context)
    start, end = (round(moment.timestamp() * 1e6) * 1000 for moment in during)
    span = tracer().start_span(name, context, kind, attributes, links, start)
    if failed:
        span.set_status(trace.StatusCode.ERROR)
    span.end(max(start, end))


def _span_id(key: str) -> int:
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:8])
