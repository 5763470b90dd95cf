"""Sending cards: in order for each person, and once."""

from datetime import timedelta
from typing import Any
from uuid import uuid4

import structlog
from celery import signature
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from approvals.base.queue import enqueue
from approvals.models import Status
from assistant.feishu import cards, client
from assistant.feishu.cards import Card
from assistant.feishu.models import Outgoing, Thread
from assistant.identity.errors import OutcomeUnknown, ServiceError

log = structlog.get_logger(__name__)

LEASE = timedelta(seconds=45)
LONGEST_PAUSE = 300
PATIENCE = timedelta(days=1)
# Feishu knows a uuid for an hour. After that, a card that may have got through is not risked again.
REPEATABLE_FOR = timedelta(minutes=55)
BUSY = ("230020", "230049")  # Too many for this chat; this very message is being sent.


def post(open_id: str, key: str, card: Card | None, **fields: Any) -> None:
    """Add a card in the caller's transaction, unless `key` has had one. With no card, only note that it needs none."""
    fields |= {"open_id": open_id, "card": card, "due_at": timezone.now() if card else None}
    if Outgoing.objects.get_or_create(key=key, defaults=fields)[1] and card:
        enqueue(signature("assistant.feishu.tasks.send"), open_id)


def send_all(open_id: str) -> None:
    unsent = Outgoing.objects.filter(open_id=open_id, due_at__isnull=False).select_related("approval").order_by("pk")
    while (outgoing := unsent.first()) and _claim(outgoing):
        if reason := _obsolete(outgoing):
            log.info("feishu card not sent", key=outgoing.key, reason=reason)
        elif not _send(outgoing):
            return
        Outgoing.objects.filter(pk=outgoing.pk).update(due_at=None, card=None)


def _claim(outgoing: Outgoing) -> bool:
    now = timezone.now()
    # The WHERE clause is the lock. The doubt is written first, as a crash after sending leaves no time for it.
    due = Outgoing.objects.filter(pk=outgoing.pk, attempts=outgoing.attempts, due_at__lte=now)
    doubt = outgoing.in_doubt_since or now
    return bool(due.update(due_at=now + LEASE, attempts=outgoing.attempts + 1, in_doubt_since=doubt))


def _obsolete(outgoing: Outgoing) -> str:
    now = timezone.now()
    if outgoing.approval and outgoing.approval.status != Status.PENDING:
        return "its approval is settled"
    if outgoing.in_doubt_since and outgoing.in_doubt_since < now - REPEATABLE_FOR:
        return "it may have arrived already"
    return "Feishu has not taken it for a day" if outgoing.created_at < now - PATIENCE else ""


def _send(outgoing: Outgoing) -> bool:
    """Whether it is done with. If not, the next try is set."""
    changes: dict[str, Any] = {}
    pause: float = min(2 ** min(outgoing.attempts + 1, 10), LONGEST_PAUSE)
    try:
        client.send(outgoing.open_id, outgoing.card or {}, outgoing.uuid)
        return True
    except OutcomeUnknown as error:
        log.warning("feishu card in doubt", key=outgoing.key, cause=str(error))
    except ServiceError as error:
        log.warning("feishu card refused", key=outgoing.key, cause=str(error))
        if error.code.startswith("230") and error.code not in BUSY:
            return _point_to_deputy(outgoing)  # A fault of this card or this recipient, which waiting does not mend.
        changes["in_doubt_since"] = outgoing.in_doubt_since
        pause = max(pause, min(error.retry_after or 0, LONGEST_PAUSE))
    due_at = timezone.now() + timedelta(seconds=pause)
    Outgoing.objects.filter(pk=outgoing.pk, attempts=outgoing.attempts + 1).update(due_at=due_at, **changes)
    return False


def _point_to_deputy(outgoing: Outgoing) -> bool:
    """Feishu's content audit can refuse a card for a mail address in it. Nobody should wait for that card in vain."""
    if not (thread := Thread.objects.filter(outgoing=outgoing).select_related("link__user").first()):
        return True
    with translation.override(thread.link.user.last_language):
        pointer = cards.pointer(_("Feishu would not take my message. You can read it in Deputy."), thread.pk)
    if pointer == outgoing.card:
        return True
    outgoing.card, outgoing.uuid = pointer, uuid4()
    Outgoing.objects.filter(pk=outgoing.pk).update(card=pointer, uuid=outgoing.uuid)
    return _send(outgoing)
