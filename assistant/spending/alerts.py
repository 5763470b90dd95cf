"""Telling people and admins, once, that a budget is running out or used up."""

from datetime import timedelta

import structlog
from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from approvals import notices
from approvals.audit import actions as audit
from approvals.base.long_calls import long_call
from approvals.base.money import money
from assistant.identity.models import User
from assistant.spending import budgets
from assistant.spending.models import Alert, AlertMail

log = structlog.get_logger(__name__)

RETRY = timedelta(minutes=15)


def find() -> None:
    month = budgets.month()
    known = set(Alert.objects.filter(month=month).values_list("budget", "user", "amount", "used_up"))
    for standing in budgets.of_everyone():
        key = (standing.budget.pk, standing.user and standing.user.pk, standing.budget.amount, standing.used_up)
        if standing.low and standing.spent and key not in known:
            _raise(standing)


@audit.atomic()
def _raise(standing: budgets.Standing) -> None:
    budget, user, used_up = standing.budget, standing.user, standing.used_up
    alert, created = Alert.objects.get_or_create(
        budget=budget, user=user, month=budgets.month(), amount=budget.amount, used_up=used_up
    )
    if not created:
        return
    details = {"scope": budget.scope, "group": str(budget.group or ""), "amount": f"{budget.amount:.2f}"}
    audit.record("budget.used_up" if used_up else "budget.low", subject=user, target=budget, **details)
    if settings.DEPUTY_SMTP_HOST:
        told = Q(pk=user.pk) if user else Q()
        if used_up or not user:
            told |= Q(is_superuser=True)
        people = User.objects.filter(told, is_active=True).exclude(email="")
        AlertMail.objects.bulk_create(AlertMail(alert=alert, recipient=person) for person in people)


def send() -> None:
    """A mail that fails is tried again, until the month ends."""
    AlertMail.objects.filter(Q(alert__month__lt=budgets.month()) | Q(recipient__is_active=False)).delete()
    due = AlertMail.objects.filter(due_at__lte=timezone.now())
    for mail in list(due.select_related("recipient", "alert__user", "alert__budget__group").order_by("due_at")):
        if not due.filter(pk=mail.pk).update(due_at=timezone.now() + RETRY):
            continue  # Another worker has it.
        try:
            with translation.override(mail.recipient.last_language):
                message = _message(mail.alert, mail.recipient)
            with long_call():
                notices.mail_server().send_messages([message])
        except (OSError, ValueError) as error:
            log.warning("budget alert not sent; trying again later", alert=mail.alert_id, error=type(error).__name__)
            return  # The next sweep takes the others, so that a silent mail server holds this thread only once.
        mail.delete()


def _message(alert: Alert, to: User) -> EmailMessage:
    name = " ".join(str(alert.user or alert.budget).split())
    values = {"name": name, "amount": money(alert.amount), "day": budgets.next_month()}
    if alert.used_up:
        subject = _("A budget in Deputy is used up: %(name)s")
        body = _(
            "The monthly budget of %(amount)s is used up. Chats, schedules and coding tasks that it covers are stopped "
            "until %(day)s (UTC), unless an admin raises it."
        )
    else:
        subject = _("A budget in Deputy is running out: %(name)s")
        body = _(
            "At least four fifths of the monthly budget of %(amount)s are used. When all is, chats, schedules and "
            "coding tasks that it covers stop until %(day)s (UTC), unless an admin raises it."
        )
    link = settings.DEPUTY_BASE_URL + reverse("admin:spending_budget_changelist" if to.is_superuser else "account")
    return EmailMessage(
        subject % values,
        f"{body % values}\n\n{link}\n",
        to=[to.email],
        headers={"Auto-Submitted": "auto-generated"},
    )
