"""Naming someone who decides in an approver's place for a while. `by` is None for an operator's command."""

from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import access
from approvals.actions.policy import note_role_change
from approvals.audit import actions as audit
from approvals.base.errors import Forbidden, Invalid
from approvals.models import StandIn

LONGEST_DAYS = 90


@audit.atomic()
def name_stand_in(approver: Any, person: Any, starts_at: datetime, ends_at: datetime, by: Any = None) -> StandIn:
    """An approver has one stand-in at a time, so this replaces any other."""
    now = timezone.now()
    starts_at = max(starts_at, now)
    if not (approver.is_active and access.is_an_approver(approver)):
        raise Forbidden(_("Only an admin, a manager or a member of a group can name a stand-in."))
    if not (person and person.is_active):
        raise Invalid(_("That person no longer has an active account."))
    if person.pk == approver.pk:
        raise Invalid(_("Nobody can be their own stand-in."))
    if ends_at <= starts_at:
        raise Invalid(_("The period is already over."))
    if ends_at - starts_at > timedelta(days=LONGEST_DAYS):
        raise Invalid(_("A stand-in can be named for at most %(days)d days.") % {"days": LONGEST_DAYS})
    period: dict[str, Any] = {"starts_at": starts_at, "ends_at": ends_at}
    stand_in, _new = StandIn.objects.update_or_create(approver=approver, defaults={"person": person, **period})
    audit.record("stand_in.named", actor=by, subject=approver, stand_in=person.get_username(), **period)
    note_role_change()
    return stand_in


@audit.atomic()
def end_stand_in(approver: Any, by: Any = None) -> bool:
    """Gives whether there was one. The votes that they have cast still count."""
    stand_in = StandIn.objects.unended().filter(approver=approver).first()
    if stand_in is None or not StandIn.objects.filter(pk=stand_in.pk).delete()[0]:
        return False
    audit.record("stand_in.ended", actor=by, subject=approver, stand_in=stand_in.person.get_username())
    note_role_change()
    return True
