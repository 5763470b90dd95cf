"""The steps that the actions share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import owners, signals
from approvals.audit import actions as audit
from approvals.base import phrases
from approvals.base.errors import Conflict
from approvals.base.text import storable
from approvals.models import Approval, Status


@contextmanager
def locked(approval: Approval) -> Iterator[Approval]:
    """A transaction that holds the approval's row, read afresh. The caller's copy is brought up to date after it."""
    with audit.atomic():  # SQLite has no row locks; there, the transaction itself excludes other writers.
        owners.of(approval).lock(approval)
        row = Approval.objects.select_for_update(no_key=True).get(pk=approval.pk)
        yield row
    for field in Approval._meta.concrete_fields:
        setattr(approval, field.attname, getattr(row, field.attname))


def change(row: Approval, **fields: Any) -> None:
    for name, value in fields.items():
        setattr(row, name, value)
    row.save(update_fields=list(fields))


def record(event: str, row: Approval, *, actor: Any = None, outcome: str = "", **data: Any) -> None:
    facts = row.preview.get("facts", [])
    audit.record(
        event,
        actor=actor,
        subject=row.requester,
        target=row,
        action=row.action,
        outcome=outcome,
        recipients=[fact["value"] for fact in facts if fact.get("kind") in ("recipient", "repository")],
        **data,
    )


def announce(row: Approval, *, settled: bool = False) -> None:
    owner = owners.of(row)
    if settled:
        owner.settled(row)
    owner.changed(row)

    def send() -> None:
        if settled:
            signals.settled.send_robust(Approval, approval=row)
        signals.changed.send_robust(Approval, approval=row)

    transaction.on_commit(send)


def settle(row: Approval, status: Status, *, reason: str = "", actor: Any = None, **data: Any) -> None:
    # An approved request keeps the reason why it was asked again; one that ends otherwise says why it ended.
    reason = row.reason if status == Status.APPROVED else storable(str(reason))
    change(row, status=status, reason=reason, settled_at=timezone.now())
    if status == Status.CANCELLED:
        data["reason"] = reason[:300]
    record(f"approval.{status}", row, actor=actor, outcome=status, **data)
    announce(row, settled=True)


def too_late(row: Approval) -> Conflict:
    """Tell someone who comes second what happened first."""
    vote = row.votes.select_related("voter").last()
    if row.status == Status.EXPIRED or row.is_overdue:
        detail = _("This request has expired.")
    elif row.status == Status.APPROVED and vote:
        detail = _("%(name)s has already approved this.") % {"name": vote.voter}
    elif row.status == Status.REJECTED and vote:
        detail = _("%(name)s has already rejected this.") % {"name": vote.voter}
    else:
        detail = " ".join(filter(None, [_("This request was cancelled."), phrases.translated(row.reason)]))
    return Conflict(detail, code="already_settled")


def require_digest(row: Approval, digest: str) -> None:
    if digest != row.digest:
        raise Conflict(_("The digest is not that of this request. Look at the request again."), code="stale_digest")
