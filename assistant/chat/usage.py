"""Counting tokens against each person's daily budget."""

from datetime import date

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from approvals.base.phrases import phrase as _
from assistant.chat.models import Usage


def spend(user_id: int, tokens: int) -> None:
    if not _add(user_id, day := _today(), tokens):
        Usage.objects.bulk_create([Usage(user_id=user_id, day=day)], ignore_conflicts=True)
        _add(user_id, day, tokens)


def _add(user_id: int, day: date, tokens: int) -> int:
    return Usage.objects.filter(user_id=user_id, day=day).update(tokens=F("tokens") + tokens)


def refusal(user_id: int) -> str:
    """Why the model may not be asked for this person now, or "" if it may."""
    budget = settings.DEPUTY_DAILY_TOKENS
    if budget and Usage.objects.filter(user_id=user_id, day=_today(), tokens__gte=budget).exists():
        return _("You have used today's budget of %(budget)d tokens. It starts again at 00:00 UTC.") % {
            "budget": budget
        }
    return ""


def _today() -> date:
    return timezone.now().date()
