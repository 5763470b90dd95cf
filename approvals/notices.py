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
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from approvals import access, quorum
from approvals.base import outgoing
from approvals.base.long_calls import long_call
from approvals.base.queue import enqueue
from approvals.models import Approval, Notice, Status

log = structlog.get_logger(__name__)

LONGEST_PAUSE = 3600


class Undelivered(Exception):
    pass


def post(approval: Approval) -> None:
    """Note, in the caller's transaction, who is to be told."""
    recipients: set[int | None] = {None} if settings.DEPUTY_WEBHOOK_URL else set()
    if settings.DEPUTY_SMTP_HOST:
        for need in approval.requirements.all():
            recipients.update(
                quorum.approvers(need, approval.requester_id).exclude(email="").values_list("pk", flat=True)
            )
    for notice in Notice.objects.bulk_create(Notice(approval=approval, recipient_id=id_) for id_ in recipients):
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
            _call_webhook(notice.approval)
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
        subject = _("%(name)s asks for your approval") % {"name": " ".join(str(approval.requester).split())}
    headers = {"Auto-Submitted": "auto-generated"}
    with long_call():
        EmailMessage(subject, body, to=[recipient.email], headers=headers, connection=mail_server()).send()


def _call_webhook(approval: Approval) -> None:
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
    body = json.dumps({"type": "approval.waiting", "data": data}).encode()
    id_, timestamp = str(approval.pk), str(int(timezone.now().timestamp()))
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
