"""Reading a transcript: a page of it, or what has changed since a reader last looked."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet, prefetch_related_objects
from django.utils import timezone

from assistant import sql
from assistant.chat import status
from assistant.chat.models import Conversation, Item, Kind, Run, State
from assistant.web import credentials
from assistant.web.credentials import Credential

PAGE = 60
BATCH = 200


class Ended(Exception):
    """There is nothing more for this reader."""


class SignedOut(Ended):
    pass


class Deleted(Ended):
    pass


class Heading(NamedTuple):
    """While these stay the same, nothing has happened to a conversation."""

    last_seq: int
    title: str
    archived: bool


@dataclass
class Changes:
    seq: int  # Where the next read goes on.
    more: bool
    heading: Heading
    run: Run | None
    status: str  # The run's, as shown.
    items: list[Item]
    frames: list[dict[str, Any]] = field(default_factory=list)  # What a reader's `prepare` made of all this.


def items_of(conversation_id: UUID) -> QuerySet[Item]:
    return Item.objects.filter(conversation_id=conversation_id).select_related("run", "call", "about")


def page_of(conversation: Conversation, before: int | None = None) -> tuple[list[Item], bool]:
    """The newest items before a position, oldest first; and whether there are earlier ones."""
    items = items_of(conversation.pk).exclude(state=State.DISCARDED).order_by("-position")
    newest = list((items if before is None else items.filter(position__lt=before))[: PAGE + 1])
    return newest[:PAGE][::-1], len(newest) > PAGE


def read_changes(
    conversation_id: UUID,
    credential: Credential,
    after: int,
    *,
    run_id: UUID | None,
    also: Collection[int],
    first: bool,
) -> Changes:
    """Items changed after a seq; with those in `also` and, the first time, those that are streaming.

    A streaming item's text grows without a new seq. With `run_id`, the changed items are only that run's.
    """
    heading, run, items = _news(conversation_id, credential, after, run_id)
    shown = str(status.shown_status(run)) if run else ""
    for item in items:
        if run and item.run_id == run.pk:
            item.run = run
    prefetch_related_objects([item for item in items if not run or item.run_id != run.pk], "run")
    prefetch_related_objects([item for item in items if item.kind in (Kind.CALL, Kind.NOTICE)], "call", "about")
    more = len(items) == BATCH
    seq = items[-1].seq if more else max([heading.last_seq, *(item.seq for item in items)])

    wanted = set(also)
    if first and after and run and run.is_active:
        family = Run.objects.filter(Q(pk=run.pk) | Q(root=run.pk))
        wanted.update(Item.objects.filter(run__in=family, state=State.STREAMING).values_list("pk", flat=True))
    if wanted := wanted - {item.pk for item in items}:
        items += items_of(conversation_id).filter(pk__in=wanted, state=State.STREAMING).order_by()
    return Changes(seq, more, heading, run, shown, items)


def _news(
    conversation_id: UUID, credential: Credential, after: int, run_id: UUID | None
) -> tuple[Heading, Run | None, list[Item]]:
    """Raises `Ended` unless the reader may still read."""
    values = {"key": credential.key, "now": timezone.now(), "after": after, "batch": BATCH}
    statement = sql.NEWS_OF_RUN if run_id else sql.NEWS_OF_CHAT
    rows: list[Any] = sql.objects(Item, statement, chat=conversation_id, run=run_id, **values)
    if not rows:
        raise Deleted if credentials.still_valid([credential]) else SignedOut
    row, run = rows[0], None
    if not credentials.Standing(row.is_active, row.in_session, row.has_key).admits(credential):
        raise SignedOut
    if row.followed:  # Its other columns are read if they are asked for.
        known = {name: getattr(row, name) for name in ("client_message_id", "agent", "status", "note")}
        known |= {"id": UUID(str(row.followed)), "root_id": row.root_id and UUID(str(row.root_id))}
        names = [field.attname for field in Run._meta.concrete_fields if field.attname in known]
        run = Run.from_db(connection.alias, names, [known[name] for name in names])
    return Heading(row.last_seq, row.title, bool(row.archived)), run, rows if row.pk else []
