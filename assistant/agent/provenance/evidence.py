"""What the user has typed in a conversation, and what was read in it, sub-agents' calls included.

A sub-agent's task and a summary were written by a model, so nothing in them counts as typed. A schedule's prompt
counts, but for the parts that `prompts.untyped` found.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import F
from django.utils.translation import gettext_noop

from approvals.models import Vote
from approvals.preview import Origin
from assistant.chat.models import CallStatus, Item, Kind, ToolCall
from assistant.tools import Person, Source

MOST_MESSAGES, MOST_CALLS = 1000, 300  # The newest. What is older counts as coming from nowhere.


@dataclass
class Evidence:
    conversation_id: UUID
    edit: str = ""  # The arguments as the user has just edited them.

    @cached_property
    def said(self) -> list[tuple[datetime, str]]:
        """Their messages, and the changes that they asked for on cards. Oldest first."""
        asked = Vote.objects.filter(
            approval__call__run__conversation=self.conversation_id, voter=F("approval__requester")
        )
        changes = asked.filter(revise=True).values_list("created_at", "comment")
        return sorted([*((at, _without(untyped, text)) for at, text, untyped in self._messages), *changes])

    @cached_property
    def _messages(self) -> list[tuple[datetime, str, list[dict[str, Any]]]]:
        messages = Item.objects.filter(conversation_id=self.conversation_id, kind=Kind.USER).order_by("-position")
        rows = messages.values_list("created_at", "text", "details")[:MOST_MESSAGES]
        return [(at, text, details.get("untyped", [])) for at, text, details in rows]

    @property
    def typed(self) -> list[str]:
        return [text for _, text in self.said]

    @property
    def lately(self) -> str:
        """What they now want is in their last few messages."""
        return "\n".join(self.typed[-3:])

    @cached_property
    def reads(self) -> list[tuple[datetime, Source]]:
        calls = ToolCall.objects.filter(run__conversation_id=self.conversation_id, status=CallStatus.SUCCEEDED)
        newest = calls.order_by("-ended_at").values_list("name", "ended_at", "sources", "result")[:MOST_CALLS]
        carried = [
            (at, Source(part["source"], part["name"], part["text"], part["at"] and datetime.fromisoformat(part["at"])))
            for at, _text, untyped in self._messages
            for part in untyped
            if part["kind"] == "read"
        ]
        return carried + [
            (at, source)
            for name, at, stored, result in reversed(newest)
            if at
            for source in _sources(name, at, stored, result)
        ]

    @property
    def sources(self) -> list[Source]:
        return [source for _, source in self.reads]

    @property
    def foreign(self) -> list[Source]:
        return [source for source in self.sources if not source.own]

    def version_read(self, name: str) -> str:
        return next((each.version for each in reversed(self.sources) if each.version and each.name == name), "")

    def planted(self, pattern: re.Pattern[str]) -> Iterator[Source]:
        """The free texts by others that hold this, earliest first."""
        return (source for source in self.foreign if pattern.search(source.text))

    def first_seen(self, pattern: re.Pattern[str]) -> Origin:
        for source in (*self.planted(pattern), *self.sources):
            fields = (source.text, source.name, *(f"{each.name} {each.address}" for each in source.people))
            if any(map(pattern.search, fields)):
                return read_in(source)
        return Origin(kind="nowhere")


def read_in(source: Source) -> Origin:
    return Origin(kind="read", source=source.label, name=source.name, at=source.at)


def whole(value: str, before: str = "", after: str = "") -> re.Pattern[str]:
    """The value as a whole: ann@x.example is not in joann@x.example, nor in ann@x.example.net."""
    start, end = rf"(?<![\w.@+=-])(?<!\w'){before}", rf"{after}(?![\w@+-]|\.\w)"
    return re.compile(start + re.escape(value) + end, re.IGNORECASE | re.ASCII)


def _without(untyped: list[dict[str, Any]], text: str) -> str:
    for part in untyped:
        text = whole(part["text"]).sub(" ", text)
    return text


def _sources(name: str, at: datetime, stored: list[dict], result: str) -> Iterator[Source]:
    """A result that does not say who wrote which part is someone else's text, all of it."""
    if not stored:
        yield Source(gettext_noop("the result of %(name)s"), name, result.replace("\\n", " "), at)
    for each in stored:
        people = [Person(*person) for person in each.get("people", ())]
        read: dict[str, Any] = {"at": each["at"] and datetime.fromisoformat(each["at"]), "people": people}
        yield Source(**each | read)
