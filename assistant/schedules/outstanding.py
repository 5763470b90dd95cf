"""Schedules, in the list of what is outstanding. To withdraw one is to pause it."""

from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from approvals import outstanding
from approvals.base import phrases
from approvals.card.wording import moment
from approvals.waiting import Wait
from assistant.schedules import actions
from assistant.schedules.access import access_schedule
from assistant.schedules.models import Schedule


def _live(user: Any) -> QuerySet[Schedule]:
    return Schedule.objects.filter(Q(next_at__isnull=False) | ~Q(paused_for=""), user=user)


def _describe(row: Schedule) -> outstanding.Description:
    wait = Wait("connection", phrases.translated(row.pause_reason))
    if row.next_at:
        wait = Wait("time", _("It runs next at %(time)s.") % {"time": moment(row.next_at)}, until=row.next_at)
    return outstanding.Description(_("Schedule"), row.title, wait, row.get_absolute_url())


def _pause(user: Any, id: UUID) -> None:
    actions.change(access_schedule(user, id), paused=True)


outstanding.register("schedule", outstanding.Source("chat", _live, _describe, _pause, obeys_stop_switch=False))
