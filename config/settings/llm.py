"""The environment's model, which is named `default`."""

import json
from collections.abc import Collection
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from assistant.llm import prices, profiles
from config import environment


def _one_of(name: str, choices: Collection[str]) -> str:
    if (value := environment.text(name).lower()) and value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def _extra() -> dict[str, Any]:
    try:
        return dict(**json.loads(environment.text("DEPUTY_LLM_EXTRA", "{}")))
    except (ValueError, TypeError):
        raise ImproperlyConfigured('DEPUTY_LLM_EXTRA must be a JSON object, such as {"temperature": 0}.') from None


def _prices() -> prices.Prices | None:
    try:
        return prices.Prices.parse(text) if (text := environment.text("DEPUTY_LLM_PRICE")) else None
    except ValueError as error:
        raise ImproperlyConfigured(f"DEPUTY_LLM_PRICE {error}.") from None


DEPUTY_LLM_URL = profiles.base_url(environment.url("DEPUTY_LLM_URL"))
DEPUTY_LLM_MODEL = environment.text("DEPUTY_LLM_MODEL")
DEPUTY_LLM_KEY = environment.text("DEPUTY_LLM_KEY")
if DEPUTY_LLM_URL and not DEPUTY_LLM_MODEL:
    raise ImproperlyConfigured("DEPUTY_LLM_URL is set, so DEPUTY_LLM_MODEL must name the model.")
DEPUTY_LLM_PROFILE = _one_of("DEPUTY_LLM_PROFILE", profiles.PROFILES)
DEPUTY_LLM_API = _one_of("DEPUTY_LLM_API", profiles.APIS)
DEPUTY_LLM_CONTEXT = (
    environment.number("DEPUTY_LLM_CONTEXT", 0, 1000) if environment.text("DEPUTY_LLM_CONTEXT") else None
)
DEPUTY_LLM_EXTRA = _extra()
DEPUTY_LLM_PRICE = _prices()
DEPUTY_CURRENCY = environment.text("DEPUTY_CURRENCY")
DEPUTY_LLM_SILENCE_SECONDS = environment.number("DEPUTY_LLM_SILENCE_SECONDS", 180)
