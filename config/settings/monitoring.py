"""Metrics and traces. docs/reference/monitoring.md describes them."""

from importlib.util import find_spec

from django.core.exceptions import ImproperlyConfigured

from config import environment

DEPUTY_METRICS_TOKEN = environment.text("DEPUTY_METRICS_TOKEN")

DEPUTY_OTLP_URL = environment.url("DEPUTY_OTLP_URL").removesuffix("/v1/traces")
if DEPUTY_OTLP_URL:
    try:
        _exporter = find_spec("opentelemetry.exporter.otlp.proto.http")
    except ModuleNotFoundError:
        _exporter = None
    if _exporter is None:
        raise ImproperlyConfigured("DEPUTY_OTLP_URL needs the otlp extra. In the checkout: pip install '.[otlp]'")
