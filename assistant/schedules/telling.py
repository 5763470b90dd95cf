"""Telling a person that a scheduled run has come to rest: one sentence and a link, and nothing of its content."""

from datetime import timedelta

import structlog
from django.conf import settings
from django.core.mail import EmailMessage
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from approvals.base.long_calls import long_call
from approvals.notices import mail_server
from assistant.schedules.models import Firing, Outcome

log = structlog.get_logger(__name__)

MOST_ATTEMPTS = 8  # After 1, 2, 4 ... 64 minutes.


def sentence(firing: Firing) -> str:
    if firing.schedule.paused and firing.schedule.pause_reason:
        return _("One of your schedules has been paused.")
    if firing.outcome == Outcome.FAILED:
        return _("A scheduled run has failed.")
    if firing.schedule.is_today:
        return _("Your Today page is ready.")
    return (
        _("A scheduled run waits for you.") if firing.outcome == Outcome.WAITING else _("A scheduled run has finished.")
    )


def link(firing: Firing) -> str:
    paused = firing.schedule.paused and firing.schedule.pause_reason
    return settings.DEPUTY_BASE_URL + (firing.schedule.get_absolute_url() if paused else firing.path)


def claim_mail(firing: Firing) -> bool:
    """Sets the next try, in case this one fails or is lost."""
    attempts = firing.mail_attempts + 1
    again = timezone.now() + timedelta(minutes=2**firing.mail_attempts) if attempts < MOST_ATTEMPTS else None
    unclaimed = Firing.objects.filter(pk=firing.pk, mail_at=firing.mail_at)
    return bool(unclaimed.update(mail_at=again, mail_attempts=attempts))


def mail(firing_id: int) -> None:
    firing = Firing.objects.filter(pk=firing_id).select_related("schedule__user", "run").first()
    if firing is None:
        return
    user = firing.schedule.user
    with translation.override(user.last_language):
        subject = sentence(firing)
        body = f"{subject}\n\n{link(firing)}\n"
    headers = {"Auto-Submitted": "auto-generated"}
    try:
        with long_call():
            EmailMessage(subject, body, to=[user.email], headers=headers, connection=mail_server()).send()
    except (OSError, ValueError) as error:
        log.warning("person not told of a scheduled run", firing=firing.pk, error=type(error).__name__)
    else:
        Firing.objects.filter(pk=firing.pk).update(mail_at=None)
