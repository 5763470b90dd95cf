"""Where each recipient, link and repository on a card came from. It only ever adds marks.

The whole conversation is searched, sub-agents' calls included. A sub-agent's task was written by a model, so nothing
in it counts as typed: a value cannot be laundered by handing it over.
"""

import re
from uuid import UUID

from django.utils.translation import gettext_noop as _

from approvals.preview import Fact, Mark, Origin, Preview
from assistant.agent import domains
from assistant.chat.models import CallStatus, Item, Kind, ToolCall

# With a scheme or "www."; or a bare host with a path, which mail programs also turn into a link.
# Not linkify-it-py: it misses a link in Chinese text, and ends one at a bracket, behind which data could leave.
LINK = re.compile(
    r"(?:\b(?:https?|ftp)://|(?<![\w@.-])www\.|(?<![\w@./-])(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}(?=[/?]\S))"
    r"[^\s<>\"`，。；！？）]+",
    re.IGNORECASE | re.ASCII,
)
MOST_LINKS = 200  # Each is looked for in the whole conversation. Any more are assumed to be the worst.


def trace(preview: Preview, conversation_id: UUID, *, earlier: Preview | None = None, edit: str = "") -> Preview:
    """Add the links in the card's text, each value's origin, and the marks that follow.

    When a card replaces an `earlier` one, its values keep their origins; new ones that are in the `edit` were typed.
    """
    known = {(fact.kind, fact.value): fact.origin for fact in (earlier.facts if earlier else ())}
    facts, links, marks = [], _links(preview), set(preview.marks)
    for fact in (*preview.facts, *links[:MOST_LINKS]):
        if fact.kind != "text":
            origin = fact.origin or known.get((fact.kind, fact.value))
            if origin is None and fact.value.casefold() != preview.account.casefold():  # Oneself needs no source.
                origin = _origin(fact, conversation_id, edit)
            fact = domains.judge(fact.model_copy(update={"origin": origin}), preview.account)
        facts.append(fact)
    if untraced := links[MOST_LINKS:]:
        facts.append(Fact(label=_("More links, not checked"), value=str(len(untraced))))
        marks |= {Mark.UNTRUSTED, Mark.EXTERNAL}
    if any(fact.origin and fact.origin.kind in ("read", "nowhere") for fact in facts):
        marks.add(Mark.UNTRUSTED)
    if any(fact.external for fact in facts):
        marks.add(Mark.EXTERNAL)
    return preview.model_copy(update={"facts": tuple(facts), "marks": frozenset(marks)})


def _links(preview: Preview) -> list[Fact]:
    text = "\n".join([*(fact.value for fact in preview.facts if fact.kind == "text"), preview.body])
    listed = {fact.value for fact in preview.facts if fact.kind == "link"}
    links = dict.fromkeys(link.rstrip(".,;:!?)]}'*") for link in LINK.findall(text))
    return [Fact(label=_("Link"), value=link, kind="link") for link in links if link not in listed]


def _origin(fact: Fact, conversation_id: UUID, edit: str) -> Origin:
    needle, pattern = _pattern(fact)
    typed = Item.objects.filter(conversation_id=conversation_id, kind=Kind.USER, text__icontains=needle)
    if pattern.search(edit) or any(map(pattern.search, typed.values_list("text", flat=True))):
        return Origin(kind="typed")
    read = ToolCall.objects.filter(run__conversation_id=conversation_id, status=CallStatus.SUCCEEDED)
    for call in read.filter(result__icontains=needle).order_by("ended_at").iterator(20):
        for source in call.sources:
            if pattern.search(source["text"]) or pattern.search(source["name"]):
                return Origin(kind="read", source=source["label"], name=source["name"], at=source["at"])
        if pattern.search(call.result.replace("\\n", " ")):
            return Origin(kind="read", source=_("the result of %(name)s"), name=call.name, at=call.ended_at)
    return Origin(kind="nowhere")


def _pattern(fact: Fact) -> tuple[str, re.Pattern[str]]:
    """The value as a whole: ann@x.example is not in joann@x.example, nor in ann@x.example.net."""
    needle = fact.value
    before, after = r"(?<![\w.@+=-])(?<!\w')", r"(?![\w@+-]|\.\w)"
    if fact.kind == "link":
        needle = re.sub(r"^https?://", "", needle, flags=re.IGNORECASE).rstrip("/")
        before += r"(?<![^/]/)"  # Not a part of another link's path.
    elif fact.kind == "repository":
        after = rf"(?:\.git)?{after}"
    # The database only narrows the search, and SQLite refuses a very long text to look for.
    return needle[:200], re.compile(before + re.escape(needle) + after, re.IGNORECASE | re.ASCII)
