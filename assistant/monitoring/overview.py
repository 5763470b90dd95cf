"""What the admin's overview shows. It has who and how much, and never what was said."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from assistant.chat.models import Usage
from assistant.identity.models import User
from assistant.monitoring import state
from sandbox.models import Task

DAYS = 30
ROWS = 10


def describe() -> dict[str, Any]:
    waiting, unknown = state.waiting_approvals(), state.unknown_outcomes()
    runs, days = state.active_runs(), _days()
    return {
        "troubles": _troubles(),
        "working": runs["queued"] + runs["running"],
        "tasks": Task.objects.unfinished().count(),
        "waiting_count": waiting.count(),
        "waiting": waiting.select_related("requester").order_by("created_at")[:ROWS],
        "unknown_count": unknown.count(),
        "unknown": unknown.select_related("requester").order_by("-created_at")[:ROWS],
        "days": days,
        "today": days[-1],
        "tokens": sum(day["tokens"] for day in days),
        "peak": max(day["tokens"] for day in days),
        "people": _people(),
        "budget": settings.DEPUTY_DAILY_TOKENS,
    }


def _troubles() -> list[str]:
    troubles = []
    if state.overdue_runs():
        troubles.append(_("Runs are waiting for a worker that does not come. Check that the workers are running."))
    if trouble := state.sweep_trouble():
        troubles.append(trouble)
    return troubles


def _recent() -> QuerySet[Usage]:
    return Usage.objects.filter(day__gt=timezone.now().date() - timedelta(days=DAYS))


def _days() -> list[dict[str, Any]]:
    rows = _recent().values_list("day").annotate(Sum("tokens"), Count("user", distinct=True))
    used = {day: {"tokens": tokens, "people": people} for day, tokens, people in rows}
    peak = max((day["tokens"] for day in used.values()), default=0) or 1
    days: list[dict[str, Any]] = []
    for ago in reversed(range(DAYS)):
        date = timezone.now().date() - timedelta(days=ago)
        day = used.get(date, {"tokens": 0, "people": 0})
        height = -(-100 * day["tokens"] // peak)  # Rounded up, so that any use shows.
        days.append({"date": date, **day, "x": 10 * len(days) + 1, "y": 100 - height, "height": height})
    return days


def _people() -> list[dict[str, Any]]:
    """Those who used the most, and all who are at today's budget."""
    today = Sum("tokens", filter=Q(day=timezone.now().date()), default=0)
    rows = _recent().values("user").annotate(total=Sum("tokens"), today=today).order_by("-total", "user")
    budget = settings.DEPUTY_DAILY_TOKENS
    marked = [{**row, "exhausted": 0 < budget <= row["today"]} for row in rows]
    shown = [row for place, row in enumerate(marked) if place < ROWS or row["exhausted"]]
    users = User.objects.in_bulk([row["user"] for row in shown])
    return [{**row, "user": users[row["user"]]} for row in shown]
