"""How many tokens a model's context holds."""

import time
from collections.abc import Callable
from typing import Any

import httpx2

from approvals.base import outgoing
from assistant.llm.endpoints import Endpoint
from assistant.llm.models import SMALLEST_CONTEXT

KEPT_SECONDS = 300
LOAD_SECONDS = 120

told: dict[str, tuple[float, int | None]] = {}  # By endpoint: until when it holds, and what the server said.


def size_of(endpoint: Endpoint) -> int:
    """The admin's number; or else the server's, where its profile says that it tells; or else the profile's."""
    if endpoint.context or not endpoint.profile.tells_context:
        return endpoint.context or endpoint.profile.context
    until, size = told.get(endpoint.identity, (0, None))
    if until < time.monotonic():
        size = ask(endpoint, endpoint.profile.tells_context) or size
        told[endpoint.identity] = time.monotonic() + (KEPT_SECONDS if size else 10), size
    return size or endpoint.profile.context


def ask(endpoint: Endpoint, way: str) -> int | None:
    """What the server says, asked in one of WAYS; None if it does not."""
    headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    try:
        with httpx2.Client(headers=headers, timeout=5, **outgoing.for_httpx(endpoint.url)) as client:
            size = int(WAYS[way](client, endpoint.url.partition("?")[0], endpoint.model))
    except (httpx2.HTTPError, ValueError, TypeError, LookupError, AttributeError, StopIteration):
        return None
    return max(size, SMALLEST_CONTEXT) if size > 0 else None


def _ollama(client: httpx2.Client, url: str, model: str) -> Any:
    def loaded() -> list[Any]:
        running = client.get(f"{url.removesuffix('/v1')}/api/ps").json()["models"]
        return [each["context_length"] for each in running if each["name"] in (model, f"{model}:latest")]

    if not (sizes := loaded()):  # It tells only of a model in memory, and a request with no prompt loads one.
        client.post(f"{url.removesuffix('/v1')}/api/generate", json={"model": model}, timeout=LOAD_SECONDS)
    return (sizes or loaded())[0]


def _llamacpp(client: httpx2.Client, url: str, model: str) -> Any:
    return client.get(f"{url.removesuffix('/v1')}/props").json()["default_generation_settings"]["n_ctx"]


def _listing(client: httpx2.Client, url: str, model: str) -> Any:
    entry = next(each for each in client.get(f"{url}/models").json()["data"] if each["id"] == model)
    return entry.get("max_model_len") or entry.get("context_length") or entry["max_context_length"]


WAYS: dict[str, Callable[[httpx2.Client, str, str], Any]] = {
    "ollama": _ollama,
    "llamacpp": _llamacpp,
    "listing": _listing,
}
