"""Counting tokens and their cost, for each run and against each person's daily budget."""

from datetime import date
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from approvals.base.phrases import phrase
from assistant.chat.models import Run, Usage
from assistant.llm.endpoints import Endpoint
from assistant.llm.prices import Tokens


def count(run: Run, endpoint: Endpoint, tokens: Tokens) -> None:
    """Add one model request to its run, and to its person's day."""
    Run.objects.filter(pk=run.pk).update(**columns(endpoint, tokens))
    spend(run.user_id, tokens.total, endpoint.prices.of(tokens))


def columns(endpoint: Endpoint, tokens: Tokens) -> dict[str, Any]:
    """What one model request changes in its run."""
    amounts = {f"{name}_tokens": amount for name, amount in tokens._asdict().items()}
    sums = {name: F(name) + more for name, more in (amounts | {"cost": endpoint.prices.of(tokens)}).items()}
    return {"model": endpoint.name, **sums}


def spend(user_id: int, tokens: int, cost: Decimal = Decimal(0)) -> None:
    today = Usage.objects.filter(user_id=user_id, day=(day := _today()))
    if not today.update(tokens=F("tokens") + tokens, cost=F("cost") + cost):
        Usage.objects.bulk_create([Usage(user_id=user_id, day=day)], ignore_conflicts=True)
        today.update(tokens=F("tokens") + tokens, cost=F("cost") + cost)


def refusal(user_id: int) -> str:
    """Why the model may not be asked for this person now, or "" if it may."""
    budget = settings.DEPUTY_DAILY_TOKENS
    if budget and Usage.objects.filter(user_id=user_id, day=_today(), tokens__gte=budget).exists():
        return phrase("You have used today's budget of %(budget)s tokens. It starts again at 00:00 UTC.", budget=budget)
    return ""


def _today() -> date:
    return timezone.now().date()
