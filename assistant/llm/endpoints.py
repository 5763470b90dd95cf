"""The models that can be asked: those that admins have added, and the environment's."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from django.conf import settings

from approvals.base.errors import Invalid, Unavailable
from approvals.base.phrases import phrase
from assistant import sql
from assistant.identity import secrets
from assistant.identity.models import User
from assistant.llm import profiles
from assistant.llm.models import DEFAULT, LanguageModel
from assistant.llm.prices import Prices
from assistant.llm.profiles import Profile

NONE_SET_UP = phrase("No model is set up yet. An admin can add one on the set-up page.")


@dataclass(frozen=True)
class Endpoint:
    name: str
    url: str
    model: str
    key: str = field(repr=False)
    profile: Profile = field(repr=False)
    api: str
    context: int | None  # As the admin gave it; `context.size_of` always has a number.
    prices: Prices
    extra: dict[str, Any]

    @property
    def identity(self) -> str:
        """What only one model understands is stored under this, and sent back to that model alone."""
        return hashlib.sha256(f"{self.url} {self.model} {self.api}".encode()).hexdigest()[:16]

    def own(self, native: dict[str, Any] | None) -> dict[str, Any]:
        """A message's `native` part, if this model wrote it. One that names no writer is the default model's."""
        writers = (self.identity, "") if self.name == DEFAULT else (self.identity,)
        return native if native and native.get("by", "") in writers else {}

    def environment(self) -> dict[str, str]:
        """The variables that make this the model of another process."""
        values = {"URL": self.url, "MODEL": self.model, "KEY": self.key, "PROFILE": self.profile.name, "API": self.api}
        values |= {"CONTEXT": str(self.context or ""), "PRICE": str(self.prices), "EXTRA": json.dumps(self.extra)}
        return {f"DEPUTY_LLM_{name}": value for name, value in values.items()}


def listed(user: User | None = None) -> list[LanguageModel]:
    """All models, or those that one person may pick; first the one for new chats. The environment's is unsaved."""
    if user is None:
        return arranged(list(LanguageModel.objects.all()))
    return arranged(sql.objects(LanguageModel, sql.MODELS_OF_PERSON, user=user.pk))


def arranged(rows: list[LanguageModel]) -> list[LanguageModel]:
    if settings.DEPUTY_LLM_URL:
        own = LanguageModel(name=DEFAULT, url=settings.DEPUTY_LLM_URL, model=settings.DEPUTY_LLM_MODEL)
        rows = [own, *(row for row in rows if row.name != DEFAULT)]
    return sorted(rows, key=lambda row: (not row.is_default, row.name != DEFAULT))


def choose(rows: list[LanguageModel], name: str = "") -> LanguageModel:
    """A model that has gone is never replaced unasked: another one may be somewhere that the chat must not go."""
    if chosen := next((row for row in rows if not name or row.name.lower() == name.lower()), None):
        return chosen
    if not rows:
        raise Unavailable(NONE_SET_UP)
    names = ", ".join(row.name for row in rows)
    raise Invalid(
        phrase("The model %(value)s is not available. Choose one of: %(names)s", value=name[:50], names=names),
        code="unknown_model",
    )


def for_user(user: User, name: str = "") -> Endpoint:
    """The named model, or the one for new chats. Raises a Problem if this person has no such model."""
    return of(choose(listed(user), name))


def named(name: str) -> Endpoint:
    return of(choose(listed(), name))


def default() -> Endpoint:
    return named("")


def of(row: LanguageModel) -> Endpoint:
    endpoint = without_key(row)
    return replace(endpoint, key=secrets.get(row.secret)) if row.secret and not endpoint.key else endpoint


def without_key(row: LanguageModel) -> Endpoint:
    """The vault stays shut. The environment's settings, its key too, win for the model named `default`."""
    given = _from_environment() if row.name == DEFAULT else {}
    profile = profiles.PROFILES.get(given.pop("profile", row.profile)) or profiles.for_url(row.url)
    input_price = row.input_price or Decimal(0)
    cached_price = input_price if row.cached_price is None else row.cached_price
    endpoint = Endpoint(
        name=row.name,
        url=row.url,
        model=row.model,
        key="",
        profile=profile,
        # The address of one Azure deployment serves Chat Completions alone.
        api=row.api or ("chat" if "/deployments/" in row.url else profile.api),
        context=row.context,
        prices=Prices(input_price, cached_price, row.output_price or Decimal(0)),
        extra=row.extra or {},
    )
    return replace(endpoint, **given)


def _from_environment() -> dict[str, Any]:
    given = {name: getattr(settings, f"DEPUTY_LLM_{name.upper()}") for name in ("model", "key", "profile", "api")}
    given |= {"context": settings.DEPUTY_LLM_CONTEXT, "extra": settings.DEPUTY_LLM_EXTRA}
    given["prices"] = settings.DEPUTY_LLM_PRICE
    return {name: value for name, value in given.items() if value}
