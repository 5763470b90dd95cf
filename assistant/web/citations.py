"""Turning the handles that an answer cites into links. Each address comes from a tool's result, never the model."""

import re

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from assistant.chat.handles import CITATION, HANDLE

TAG = re.compile(r"(<[^>]*>)")  # In sanitised HTML, where "<" and ">" are escaped in text and attributes alike.
VERBATIM = re.compile(r"<(/?)(?:a|code|pre)\b")


def linked(html: SafeString, sources: list[dict[str, str]]) -> SafeString:
    """Each citation becomes the number of its source."""
    if not sources:
        return html
    numbered = {source["handle"]: (number, source) for number, source in enumerate(sources, 1)}

    def link(citation: re.Match[str]) -> str:
        known = [numbered.get("".join(name)) for name in HANDLE.findall(citation[0])]
        return format_html_join("", "{}", ([_link(*each)] for each in known if each)) or citation[0]

    parts, depth = TAG.split(html), 0
    for place, part in enumerate(parts):
        if tag := VERBATIM.match(part):
            depth += -1 if tag[1] else 1
        elif place % 2 == 0 and depth == 0:
            parts[place] = CITATION.sub(link, part)
    return mark_safe("".join(parts))


def _link(number: int, source: dict[str, str]) -> SafeString:
    if not source["url"]:
        return format_html('<span class="citation" title="{}">{}</span>', source["title"], number)
    tag = '<a class="citation" href="{}" title="{}" target="_blank" rel="noopener noreferrer">{}</a>'
    return format_html(tag, source["url"], source["title"], number)
