"""A conversation's handles: given out in results, taken back in arguments, and cited in answers."""

import re
from collections.abc import Callable, Iterable
from typing import Any
from uuid import UUID

from django.db.models import Max, Q

from approvals.base.text import is_hidden, storable
from assistant.chat.models import Handle
from assistant.chat.transcript import Transcript
from assistant.tools import Thing, ThingKind

HANDLE = re.compile(r"([a-z])([1-9]\d{0,6})")
CITATION = re.compile(rf"\\?[\[【]\s*{HANDLE.pattern}(?:\s*[,;，、]\s*{HANDLE.pattern}){{0,20}}\s*\\?[\]】](?!\()")
MOST_CITED = 200


def shorten(transcript: Transcript, data: Any) -> Any:
    """The data with a handle in the place of each Thing. A thing keeps its handle for the whole conversation."""
    things: list[Thing] = []
    _replace(data, things.append)
    if not things:
        return data
    own = Handle.objects.filter(conversation_id=transcript.id)
    known = {(each.letter, each.reference): each for each in own.filter(reference__in=set(map(_reference, things)))}
    last = dict(own.values_list("letter").annotate(Max("number")))
    new = []
    for thing in things:
        if (key := (letter := thing.kind.letter, _reference(thing))) not in known:
            last[letter] = last.get(letter, 0) + 1
            title = "".join(each for each in " ".join(thing.label.split()) if not is_hidden(each))[:300]
            link = storable(thing.link) if thing.link.startswith(("https://", "http://")) else ""
            fields = {"letter": letter, "number": last[letter], "reference": key[1], "title": title, "link": link}
            new.append(known.setdefault(key, Handle(conversation_id=transcript.id, **fields)))
    Handle.objects.bulk_create(new)
    return _replace(data, lambda thing: str(known[thing.kind.letter, _reference(thing)]))


def _reference(thing: Thing) -> str:
    return storable(str(thing))[:1000]


def _replace(data: Any, by: Callable[[Thing], Any]) -> Any:
    if isinstance(data, Thing):
        return by(data)
    if isinstance(data, dict):
        return {name: _replace(value, by) for name, value in data.items()}
    return [_replace(each, by) for each in data] if isinstance(data, list | tuple) else data


def named(conversation_id: UUID, names: Iterable[tuple[str, str]]) -> list[Handle]:
    """Those of the (letter, number) pairs that are handles here."""
    wanted = Q(pk=None)
    for letter, number in names:
        wanted |= Q(letter=letter, number=int(number))
    return list(Handle.objects.filter(wanted, conversation_id=conversation_id))


def of_kind(conversation_id: UUID, kind: ThingKind) -> dict[str, Handle]:
    own = Handle.objects.filter(conversation_id=conversation_id, letter=kind.letter).defer("link")
    return {str(each): each for each in own.order_by("number")}


def title_of(conversation_id: UUID, references: list[str]) -> str:
    """Of the one among them that came last, such as an attachment after its mail."""
    known = Handle.objects.filter(conversation_id=conversation_id, reference__in=references).order_by("pk")
    return known.values_list("title", flat=True).last() or ""


def cited(conversation_id: UUID, answer: str) -> list[dict[str, str]]:
    """The sources that an answer names in square brackets, in its order. A handle that no result gave is none."""
    names = list(dict.fromkeys(name for citation in CITATION.finditer(answer) for name in HANDLE.findall(citation[0])))
    if not names:
        return []
    found = {str(each): each for each in named(conversation_id, names[:MOST_CITED])}
    ordered = filter(None, (found.get(letter + number) for letter, number in names))
    return [{"handle": str(each), "title": each.title, "url": each.link} for each in ordered]
