"""Reading a transcript: a page of it, or what has changed since a reader last looked."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet, UUIDField, prefetch_related_objects
from django.utils import timezone

from assistant.chat import status
from assistant.chat.models import Conversation, Item, Kind, Run, State
from assistant.web import credentials
from assistant.web.credentials import Credential

PAGE = 60
BATCH = 200

# Plain SQL, as each reader runs these several times a turn, and building them took the ORM a quarter of a turn's CPU.
HEADING = """
    SELECT last_seq, title, archived, owner.is_active,
        EXISTS (SELECT 1 FROM django_session WHERE session_key = %s AND expire_date > %s),
        EXISTS (SELECT 1 FROM identity_apikey WHERE digest = %s AND revoked_at IS NULL)
    FROM chat_conversation chat JOIN identity_user owner ON owner.id = chat.user_id WHERE chat.id = %s
"""
RUN = "SELECT * FROM chat_run WHERE id = %s"
LATEST_RUN = "SELECT * FROM chat_run WHERE conversation_id = %s AND root_id IS NULL ORDER BY created_at DESC LIMIT 1"
CHANGED = "SELECT * FROM chat_item WHERE conversation_id = %s AND seq > %s ORDER BY seq LIMIT %s"
CHANGED_IN_RUN = "SELECT * FROM chat_item WHERE run_id = %s AND seq > %s ORDER BY seq LIMIT %s"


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
    heading = _heading(conversation_id, credential)
    # The run before the items: a reader that sees it end then has all that it wrote.
    key = _stored(run_id or conversation_id)
    run = next(iter(Run.objects.raw(RUN if run_id else LATEST_RUN, [key])), None)
    shown = str(status.shown_status(run)) if run else ""
    items = list(Item.objects.raw(CHANGED_IN_RUN if run_id else CHANGED, [key, after, BATCH]))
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


def _heading(conversation_id: UUID, credential: Credential) -> Heading:
    """Raises `Ended` unless the reader may still read."""
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    with connection.cursor() as cursor:
        cursor.execute(HEADING, [credential.key, now, credential.key, _stored(conversation_id)])
        found = cursor.fetchone()
    if not found:
        raise Deleted if credentials.still_valid([credential]) else SignedOut
    if not credentials.Standing(*found[3:]).admits(credential):
        raise SignedOut
    return Heading(found[0], found[1], bool(found[2]))


def _stored(key: UUID) -> Any:
    return UUIDField().get_db_prep_value(key, connection)
