"""Writing to the audit log."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import models, transaction
from django.utils import timezone

from approvals.audit import chain, keys
from approvals.audit.models import ROTATED, Entry, Head, Term
from approvals.base.text import storable

NAME_LENGTH = 200  # Names are indexed, and a model can make up a tool's name of any length.


class Held(threading.local):
    """Entries that wait for the end of this thread's outermost `atomic`."""

    entries: list[Entry] | None = None


_held = Held()


def record(
    event: str,
    *,
    actor: Any = None,
    subject: Any = None,
    target: models.Model | None = None,
    action: str = "",
    outcome: str = "",
    recipients: Iterable[str] = (),
    **data: Any,
) -> None:
    """Append an entry, or raise. `data` is small JSON: never message text, never a secret."""
    subject = subject or actor
    entry = Entry(
        event=_name(event),
        actor_id=actor.pk if actor else None,
        actor_name=actor.get_username() if actor else "",
        subject_id=subject.pk if subject else None,
        subject_name=subject.get_username() if subject else "",
        target_type=target._meta.label_lower if target else "",
        target_id=_name(target.pk) if target else "",
        action=_name(action),
        outcome=_name(outcome),
        recipients=[storable(str(recipient)) for recipient in recipients],
        data=chain.plain(data),
    )
    if _held.entries is None:
        with transaction.atomic():
            _append([entry])
    else:
        _held.entries.append(entry)


@contextmanager
def atomic(**facts: str) -> Iterator[None]:
    """A transaction that appends its entries as its last step, so that the head is always the last lock taken.

    `facts` go into the data of each, such as the way by which the change came.
    """
    outer = _held.entries
    entries: list[Entry] = []
    with transaction.atomic():
        _held.entries = entries
        try:
            yield
        finally:
            _held.entries = outer  # Before the commit, whose hooks may record entries of their own.
        if transaction.get_rollback():
            return
        for entry in entries:
            entry.data |= facts
        if outer is not None:
            outer.extend(entries)
        elif entries:
            _append(entries)


def _append(entries: list[Entry]) -> None:
    head, _created = Head.objects.select_for_update().get_or_create(pk=1)
    now, key = timezone.now(), keys.of(head)
    for entry in entries:
        if entry.event == ROTATED:
            head.key = entry.data["key"]
            key = keys.of(head)
        entry.seq, entry.at = head.seq + 1, now
        entry.mac = chain.mac(entry, head.link, key)
        head.seq, head.link = entry.seq, chain.link_after(entry, key)
    Entry.objects.bulk_create(entries)
    Term.objects.bulk_create(Term(entry=entry, term=term, at=now) for entry in entries for term in entry.search_terms())
    head.save()


def _name(value: object) -> str:
    return storable(str(value or ""))[:NAME_LENGTH]
