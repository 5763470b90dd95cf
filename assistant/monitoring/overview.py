"""What the admin's overview shows. It has who and how much, and never what was said."""

from typing import Any

from django.conf import settings
from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from assistant.chat import usage
from assistant.identity.models import User
from assistant.monitoring import state
from assistant.monitoring.trends import Period
from assistant.spending import budgets
from sandbox.models import Task

DAYS = 30
PERIODS = (7, DAYS, 90)
ROWS = 10


def describe(days: int = DAYS) -> dict[str, Any]:
    waiting, unknown = state.waiting_approvals(), state.unknown_outcomes()
    runs, period = state.active_runs(), Period(days)
    plots = period.plots()
    return {
        "troubles": _troubles(),
        "working": runs["queued"] + runs["running"],
        "tasks": Task.objects.unfinished().count(),
        "waiting_count": waiting.count(),
        "waiting": waiting.select_related("requester").order_by("created_at")[:ROWS],
        "unknown_count": unknown.count(),
        "unknown": unknown.select_related("requester").order_by("-created_at")[:ROWS],
        "days": days,
        "periods": PERIODS,
        "plots": plots,
        "people_today": plots["people"].series[0].values[-1],
        "month_cost": budgets.spent_by_everyone(),
        "standings": [standing for standing in budgets.of_everyone() if standing.low][:ROWS],
        "warned": period.warned_and_approved().select_related("requester").order_by("-created_at")[:ROWS],
        "people": _people(period),
        "budget": settings.DEPUTY_DAILY_TOKENS,
    }


def _troubles() -> list[str]:
    troubles = []
    if state.overdue_runs():
        troubles.append(_("Runs are waiting for a worker that does not come. Check that the workers are running."))
    if trouble := state.sweep_trouble():
        troubles.append(trouble)
    return troubles


def _people(period: Period) -> list[dict[str, Any]]:
    """Those who used the most, and all who are at today's limit."""
    today = Sum("tokens", filter=Q(day=usage.today()), default=0)
    rows = period.used().values("user").annotate(total=Sum("tokens"), today=today, spent=Sum("cost"))
    budget = settings.DEPUTY_DAILY_TOKENS
    marked = [{**row, "exhausted": 0 < budget <= row["today"]} for row in rows.order_by("-spent", "-total", "user")]
    shown = [row for place, row in enumerate(marked) if place < ROWS or row["exhausted"]]
    users = User.objects.in_bulk([row["user"] for row in shown])
    return [{**row, "user": users[row["user"]]} for row in shown]
