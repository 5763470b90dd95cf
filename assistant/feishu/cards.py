"""What the bot sends. A button only ever opens a page of Deputy's, and its address names nobody."""

import json
from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals.base import phrases
from approvals.base.text import for_terminal
from approvals.card import items, wording
from approvals.models import Approval
from assistant.chat import status
from assistant.feishu import markup
from assistant.feishu.markup import Element
from assistant.identity import providers

Card = dict[str, Any]

# Feishu takes 30 KB and 200 parts in a card.
MOST_BYTES = 24_000
MOST_ELEMENTS = 60
MOST_CARDS = 10
MOST_FACTS = 6


def note(text: str, label: str = "", url: str = "") -> Card:
    return _card([*markup.plain(text), *([_button(label, url)] if url else [])])


def listed(heading: str, titles: list[str], label: str = "", url: str = "") -> Card:
    lines = [f"• {_one_line(title)}" for title in titles[:MOST_FACTS]]
    if len(titles) > MOST_FACTS:
        lines.append(_("and %(count)d more") % {"count": len(titles) - MOST_FACTS})
    return note("\n".join([heading, *lines]), label, url)


def pointer(text: str, conversation_id: UUID) -> Card:
    return note(text, _("Open in Deputy"), page("conversation", conversation_id))


def answer(markdown: str, conversation_id: UUID) -> list[Card]:
    cards = [_card(part) for part in _parts(markup.elements(markdown))]
    if len(cards) <= MOST_CARDS:
        return cards
    return [*cards[:MOST_CARDS], pointer(_("The rest of this answer is in Deputy."), conversation_id)]


def approval(approval: Approval) -> Card:
    """A summary. The whole request is read, and decided, in Deputy."""
    preview = approval.card
    lines = [_("Asked again:") + " " + phrases.translated(approval.reason)] if approval.reason else []
    lines += [f"⚠ {sentence}" for _tone, sentence in wording.warnings(preview)]
    lines += [f"{wording.label(fact)}: {fact.value}" for fact in preview.facts[:MOST_FACTS]]
    if len(preview.facts) > MOST_FACTS:
        lines.append(_("and %(count)d more") % {"count": len(preview.facts) - MOST_FACTS})
    lines += [f"{group['heading']}: {len(group['rows'])}" for group in items.groups(approval)[:MOST_FACTS]]
    if preview.light and preview.body:
        lines.append(preview.body)
    elements = [*markup.plain("\n".join(map(_one_line, lines))), _button(_("Review in Deputy"), approval.link)]
    return _card(elements, _("Approval needed: %(title)s") % {"title": _one_line(wording.translated(preview.title))})


def waiting(approval: Approval) -> Card:
    text = f"{_one_line(wording.translated(approval.card.title))}: {wording.next_step(approval)}"
    return note(text, _("Open in Deputy"), approval.link)


def connect(need: dict[str, Any]) -> Card:
    names = {"service": providers.get(need["provider"]).label}
    text = _("To go on, I need your permission to use your %(service)s account.") % names
    button = _button(_("Connect in Deputy"), status.connect_url(need))
    return _card([*markup.plain(text), button], _("Connect %(service)s") % names)


def page(name: str, *ids: object) -> str:
    return f"{settings.DEPUTY_BASE_URL}{reverse(name, args=ids)}"


def _card(elements: list[Element], title: str = "") -> Card:
    header = {"header": {"title": {"tag": "plain_text", "content": title}, "template": "orange"}} if title else {}
    return {"schema": "2.0", **header, "body": {"elements": elements}}


def _button(label: str, url: str) -> Element:
    text = {"tag": "plain_text", "content": label}
    return {"tag": "button", "type": "primary", "text": text, "behaviors": [{"type": "open_url", "default_url": url}]}


def _one_line(text: str) -> str:
    text = for_terminal(" ".join(text.split()))
    return text if len(text) <= 300 else text[:299] + "…"


def _parts(elements: Iterable[Element]) -> Iterator[list[Element]]:
    part: list[Element] = []
    used = 0
    for element in elements:
        # A card travels as JSON inside JSON.
        size = len(json.dumps(json.dumps(element, ensure_ascii=False), ensure_ascii=False).encode())
        if part and (used + size > MOST_BYTES or len(part) == MOST_ELEMENTS):
            yield part
            part, used = [], 0
        part.append(element)
        used += size
    if part:
        yield part
