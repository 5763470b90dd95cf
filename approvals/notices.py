"""Telling approvers that something waits: by mail and webhook, with a link and none of the request's text."""

import base64
import hmac
import json
from datetime import timedelta
from typing import Any

import celery
import httpx2
import structlog
from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.db import transaction
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from approvals import access, quorum
from approvals.base import outgoing
from approvals.base.long_calls import long_call
from approvals.base.queue import enqueue
from approvals.models import Approval, Notice, Requirement, Status

log = structlog.get_logger(__name__)

LONGEST_PAUSE = 3600
REMIND_AFTER = 0.75  # Of the time that the approvers have.


class Undelivered(Exception):
    pass


def post(approval: Approval) -> None:
    """The request begins to wait for its approvers."""
    now = timezone.now()
    approval.remind_at = now + (approval.expires_at - now) * REMIND_AFTER
    approval.save(update_fields=["remind_at"])
    tell(approval, list(approval.requirements.all()))


@transaction.atomic
def remind(approval: Approval) -> None:
    # The WHERE clause is the lock: of two sweeps, one changes the row.
    claimed = Approval.objects.filter(pk=approval.pk, remind_at__isnull=False).update(remind_at=None)
    if claimed and approval.status == Status.PENDING:
        tell(approval, [need for need, _count in quorum.missing(approval)], reminder=True)


def tell(approval: Approval, needs: list[Requirement], *, reminder: bool = False) -> None:
    """Note, in the caller's transaction, who is to be told."""
    recipients: set[int | None] = {None} if settings.DEPUTY_WEBHOOK_URL else set()
    if settings.DEPUTY_SMTP_HOST:
        for need in needs:
            recipients.update(
                quorum.stand_ins(need, approval).exclude(person__email="").values_list("person", flat=True)
            )
            recipients.update(
                quorum.approvers(need, approval.requester_id).exclude(email="").values_list("pk", flat=True)
            )
    made = (Notice(approval=approval, recipient_id=id_, reminder=reminder) for id_ in recipients)
    for notice in Notice.objects.bulk_create(made):
        enqueue(celery.signature("approvals.tasks.deliver_notice"), notice.pk)


def deliver(notice_id: int) -> None:
    """Try once. A failure is tried again, ever more slowly, for as long as the request waits."""
    due = Notice.objects.filter(pk=notice_id, due_at__lte=timezone.now())
    notice = due.select_related("approval__requester", "recipient").first()
    if notice is None:
        return
    pause = timedelta(seconds=min(60 * 2**notice.attempts, LONGEST_PAUSE))
    if not due.update(due_at=timezone.now() + pause, attempts=notice.attempts + 1):
        return  # Another worker has it.
    try:
        if notice.recipient:
            _mail(notice)
        else:
            _call_webhook(notice.approval, notice.reminder)
    except (OSError, ValueError, httpx2.HTTPError, Undelivered) as error:
        # The kind only: an error's text may hold the webhook's URL, which is often a secret itself.
        kind = str(error) if isinstance(error, Undelivered) else type(error).__name__
        cause = outgoing.known_cause(error, "" if notice.recipient else settings.DEPUTY_WEBHOOK_URL) or kind
        log.warning("approver not told; trying again later", approval=str(notice.approval_id), error=cause)
        Notice.objects.filter(pk=notice.pk).update(error=cause)
    else:
        notice.delete()


def signature(id_: str, timestamp: str, body: bytes) -> str:
    """As Standard Webhooks has it, so that a receiver can use one of that standard's libraries."""
    secret = settings.DEPUTY_WEBHOOK_SECRET
    key = base64.b64decode(secret.removeprefix("whsec_") + "==") if secret.startswith("whsec_") else secret.encode()
    digest = hmac.digest(key, f"{id_}.{timestamp}.".encode() + body, "sha256")
    return "v1," + base64.b64encode(digest).decode()


def mail_server() -> Any:
    server: Any = get_connection()
    server.ssl_context = outgoing.tls()
    return server


def _mail(notice: Notice) -> None:
    approval, recipient = notice.approval, notice.recipient
    if not (settings.DEPUTY_SMTP_HOST and recipient and access.may_decide(recipient, approval)):
        return
    language = getattr(recipient, "language", "") or settings.LANGUAGE_CODE
    with translation.override(language), timezone.override(getattr(recipient, "zone", None)):
        body = render_to_string("approvals/notice.txt", {"approval": approval})
        still = _("Reminder: %(name)s still waits for your approval")
        subject = (still if notice.reminder else _("%(name)s asks for your approval")) % {
            "name": " ".join(str(approval.requester).split())
        }
    headers = {"Auto-Submitted": "auto-generated"}
    with long_call():
        EmailMessage(subject, body, to=[recipient.email], headers=headers, connection=mail_server()).send()


def _call_webhook(approval: Approval, reminder: bool) -> None:
    if not (url := settings.DEPUTY_WEBHOOK_URL) or approval.status != Status.PENDING:
        return
    data = {
        "id": str(approval.pk),
        "action": approval.action,
        "requester": approval.requester.get_username(),
        "awaiting": quorum.awaiting(approval),
        "expires_at": approval.expires_at.isoformat(),
        "url": approval.link,
    }
    body = json.dumps({"type": "approval.expiring" if reminder else "approval.waiting", "data": data}).encode()
    id_, timestamp = f"{approval.pk}{'-reminder' if reminder else ''}", str(int(timezone.now().timestamp()))
    headers = {
        "content-type": "application/json",
        "webhook-id": id_,
        "webhook-timestamp": timestamp,
        "webhook-signature": signature(id_, timestamp, body),
    }
    with (
        long_call(),
        httpx2.stream("POST", url, content=body, headers=headers, timeout=15, **outgoing.for_httpx(url)) as response,
    ):
        if not response.is_success:
            raise Undelivered(f"HTTP {response.status_code}")
