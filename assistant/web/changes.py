"""Reading a transcript: a page of it, or what has changed since a reader last looked."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet, prefetch_related_objects
from django.utils import timezone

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

    A streaming item's text grows without a new seq.
    """
    if not (found := _heading(conversation_id, credential.key, timezone.now()).first()):
        raise Deleted if credentials.still_valid([credential]) else SignedOut
    heading, standing = Heading(*found[:3]), credentials.Standing(*found[3:])
    if not standing.admits(credential):
        raise SignedOut
    # The run before the items: a reader that sees it end then has all that it wrote.
    run = (_run(conversation_id, run_id) if run_id else status.latest_run_in(conversation_id)).first()
    shown = str(status.shown_status(run)) if run else ""
    items = list(_changed(conversation_id, after))
    prefetch_related_objects([item for item in items if item.kind in (Kind.CALL, Kind.NOTICE)], "call", "about")
    more = len(items) == BATCH
    seq = items[-1].seq if more else max([heading.last_seq, *(item.seq for item in items)])

    wanted = set(also)
    if first and run and run.is_active:
        family = Run.objects.filter(Q(pk=run.pk) | Q(root=run.pk))
        wanted.update(Item.objects.filter(run__in=family, state=State.STREAMING).values_list("pk", flat=True))
    if wanted := wanted - {item.pk for item in items}:
        items += items_of(conversation_id).filter(pk__in=wanted, state=State.STREAMING).order_by()
    return Changes(seq, more, heading, run, shown, items)


def _heading(pk: UUID, key: str, now: datetime) -> QuerySet[Conversation, tuple[Any, ...]]:
    """And its owner's standing."""
    return Conversation.objects.filter(pk=pk).values_list(
        *Heading._fields, "user__is_active", *credentials.live(key, now)
    )


def _run(conversation_id: UUID, pk: UUID) -> QuerySet[Run]:
    return Run.objects.filter(conversation_id=conversation_id, pk=pk)


def _changed(conversation_id: UUID, after: int) -> QuerySet[Item]:
    items = Item.objects.filter(conversation_id=conversation_id, seq__gt=after)
    return items.select_related("run").order_by("seq")[:BATCH]
