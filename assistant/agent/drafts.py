"""Answers while they stream: pushed to readers once a round, and stored once a second.

One thread serves all of a process's answers, with one Redis pipeline and one transaction for each round.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

from django.db import connection, transaction

from approvals.base import threads
from assistant import sql
from assistant.chat import live
from assistant.chat.live import Message
from assistant.chat.models import Item
from assistant.llm import rounds
from assistant.llm.reply import Reply

AFTER_READING = 0.02  # Seconds into a round, so that what it has read is pushed in the same one.


@dataclass(eq=False)
class Draft:
    item_id: int
    group: str
    reply: Reply
    pushed: dict[str, int] = field(default_factory=lambda: {"reasoning": 0, "text": 0})
    stored: tuple[str, str] = ("", "")

    def news(self) -> Iterator[tuple[str, Message]]:
        for name, offset in self.pushed.items():
            if text := getattr(self.reply, name).value[offset:]:
                self.pushed[name] = offset + len(text)
                yield self.group, {"type": "text", "item": self.item_id, "field": name, "offset": offset, "text": text}


_drafts: set[Draft] = set()
_firsts: set[Draft] = set()  # Their first words go out at once, without waiting for the next round.
_wake = threading.Event()
_pushing = threading.Lock()


@contextmanager
def showing(item: Item, reply: Reply) -> Iterator[None]:
    draft = Draft(item.pk, live.group(item.conversation_id), reply)

    def push_at_once() -> None:
        _firsts.add(draft)
        _wake.set()

    reply.on_first_token = push_at_once
    with _pushing:
        _start()
    _drafts.add(draft)
    try:
        yield
    finally:
        _drafts.discard(draft)
    _push([draft])


def store() -> None:
    rows = []
    for draft in list(_drafts):
        if (now := (draft.reply.text.value, draft.reply.reasoning.value)) != draft.stored:
            draft.stored = now
            rows.append((*now, draft.item_id))
    if rows:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(sql.STORE_DRAFT, rows)


@cache
def _start() -> None:
    threads.start("pushing drafts", _keep_pushing)
    threads.repeat("storing drafts", store, lambda: 1)


def _keep_pushing() -> None:
    due = 0.0
    while True:
        _wake.wait(max(due - time.monotonic(), 0) if _drafts else None)
        _wake.clear()
        firsts = [_firsts.pop() for _ in range(len(_firsts))]
        if time.monotonic() < due:
            _push(firsts)
        else:
            due = time.monotonic() + rounds.until_next() + AFTER_READING
            _push(list(_drafts))


def _push(drafts: list[Draft]) -> None:
    with _pushing:
        if news := [message for draft in drafts for message in draft.news()]:
            live.publish(news)
