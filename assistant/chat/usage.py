"""Counting tokens and their cost: for each run, for each person's day, and against the daily budget."""

import hashlib
from datetime import date
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, Sum
from django.utils import timezone

from approvals.base.phrases import phrase
from assistant import small_reads
from assistant.chat.models import Run, Usage, UsageGroup
from assistant.identity.models import User
from assistant.llm.endpoints import Endpoint
from assistant.llm.prices import Tokens


def count(run: Run, endpoint: Endpoint, tokens: Tokens) -> None:
    """Add one model request to its run, and to its person's day."""
    Run.objects.filter(pk=run.pk).update(**columns(endpoint, tokens))
    charge(run.user, groups_of(run.user), endpoint, tokens)


def columns(endpoint: Endpoint, tokens: Tokens) -> dict[str, Any]:
    """What one model request changes in its run."""
    return {"model": endpoint.name, **_added(_amounts(endpoint, tokens))}


def charge(user: User, groups: dict[int, str], endpoint: Endpoint, tokens: Tokens) -> None:
    """Add one model request to the person's day, and so to their groups'."""
    _add(user, groups, endpoint.name, _amounts(endpoint, tokens) | {"tokens": tokens.total})


def spend(user_id: int, tokens: int) -> None:
    """Add tokens of no known model, which cost nothing."""
    user = User.objects.get(pk=user_id)
    _add(user, groups_of(user), "", {"tokens": tokens})


def refusal(user_id: int) -> str:
    """Why the daily budget lets this person ask the model no more, or "" if it does."""
    if not (budget := settings.DEPUTY_DAILY_TOKENS):
        return ""
    used = Usage.objects.filter(user_id=user_id, day=today())
    if used.aggregate(all=Sum("tokens", default=0))["all"] >= budget:
        return phrase("You have used today's budget of %(budget)s tokens. It starts again at 00:00 UTC.", budget=budget)
    return ""


def groups_of(user: User) -> dict[int, str]:
    return {int(group["id"]): group["name"] for group in small_reads.read("groups", user)}


def today() -> date:
    return timezone.now().date()


def _amounts(endpoint: Endpoint, tokens: Tokens) -> dict[str, Any]:
    return {f"{name}_tokens": amount for name, amount in tokens._asdict().items()} | {
        "cost": endpoint.prices.of(tokens)
    }


def _added(amounts: dict[str, Any]) -> dict[str, Any]:
    return {name: F(name) + more for name, more in amounts.items()}


def _add(user: User, groups: dict[int, str], model: str, amounts: dict[str, Any]) -> None:
    day = today()
    membership = hashlib.sha256(str(sorted(groups)).encode()).hexdigest() if groups else ""
    key: dict[str, Any] = {"user": user, "day": day, "model": model, "membership": membership}
    if Usage.objects.filter(**key).update(**_added(amounts)):
        return
    with transaction.atomic():
        row, created = Usage.objects.get_or_create(**key)
        if created:
            UsageGroup.objects.bulk_create(
                UsageGroup(usage=row, group_id=pk, name=name, day=day) for pk, name in groups.items()
            )
        Usage.objects.filter(pk=row.pk).update(**_added(amounts))
