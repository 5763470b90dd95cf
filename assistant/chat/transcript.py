"""Writing to a conversation. Every write holds its row's lock, so that writers take turns and `seq` has one order.

Locks are taken in this order: conversation, approval, the audit log's head.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from approvals.audit import actions as audit
from assistant import sql
from assistant.chat import live
from assistant.chat.models import Conversation, Item, Kind, Run


class Transcript:
    """A locked conversation."""

    def __init__(self, conversation_id: UUID) -> None:
        self.id = conversation_id
        self._unused = [self._count()]

    def add(self, kind: Kind, run: Run | None, **fields: Any) -> Item:
        seq = self._next_seq()
        return Item.objects.create(conversation_id=self.id, run=run, kind=kind, position=seq, seq=seq, **fields)

    def change(self, item_id: int, **fields: Any) -> None:
        """Update an item. Without fields, it only makes readers draw the item again."""
        Item.objects.filter(pk=item_id).update(seq=self._next_seq(), **fields)

    def _next_seq(self) -> int:
        return self._unused.pop() if self._unused else self._count()

    def _count(self) -> int:
        if not (counted := sql.rows(sql.NEXT_SEQ, now=timezone.now(), chat=self.id)):
            raise Conversation.DoesNotExist
        self.last_seq = int(counted[0][0])
        return self.last_seq


@contextmanager
def changing(conversation_id: UUID, *, more: bool = False) -> Iterator[Transcript]:
    """Lock the conversation for one transaction, and tell its readers afterwards; and if `more` will follow at once."""
    with audit.atomic():
        yield (transcript := Transcript(conversation_id))
        transaction.on_commit(partial(live.nudge, conversation_id, transcript.last_seq, more=more))
