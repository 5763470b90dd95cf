"""A stranger's HTML as text. None of its layout is kept: a few kilobytes of it can ask for gigabytes of padding."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import TreeBuilder

from inscriptis.css_profiles import CSS_PROFILES
from inscriptis.html_engine import Inscriptis
from inscriptis.html_properties import Display
from inscriptis.model.config import ParserConfig
from inscriptis.model.css import CssParse
from inscriptis.model.html_element import HtmlElement
from inscriptis.model.tag import CustomHtmlTagHandlerMapping
from inscriptis.model.tag.list_tag import li_start_handler
from lxml import etree

from assistant.integrations import html_meaning

MOST_ELEMENTS, MOST_CHARACTERS, DEEPEST = 30_000, 300_000, 250
UNREAD = "[The rest is nested too deeply to be read.]"
TOO_LONG = "[Deputy reads no further, as this is too long. The rest can be read in Outlook.]"
STYLE = re.compile(r"(?:^|;)\s*+(display|white-space)\s*+:\s*+([\w-]+)")
KEPT = ("href", "style", "colspan", "rowspan", "alt", "start")
SPACES = re.compile(r"[^\S\n]+")
CSS = {
    tag: HtmlElement(display=look.display, whitespace=look.whitespace) for tag, look in CSS_PROFILES["strict"].items()
}
CSS |= {tag: HtmlElement(display=Display.block) for tag in ("table", "tr")}
HANDLERS = CustomHtmlTagHandlerMapping(
    start_tag_mapping={
        **dict.fromkeys(["table", "tr"], lambda state, attributes: None),
        **dict.fromkeys(["td", "th"], lambda state, attributes: state.tags[-1].write(" ")),
        "li": lambda state, attributes: li_start_handler(
            state, {"value": attributes["number"]} if "number" in attributes else {}
        ),
    },
    end_tag_mapping=dict.fromkeys(["table", "td", "th"], lambda state: None),
)


def of(html: str) -> str:
    """Without hidden parts, with each link's real target, and with the formatting that has a meaning."""
    beginning = Beginning()
    with suppress(Enough):
        etree.HTML(
            html.encode(errors="replace") or b" ", etree.HTMLParser(encoding="utf-8", huge_tree=True, target=beginning)
        )
    config = ParserConfig(css=CSS, display_links=True, custom_html_tag_handler_mapping=HANDLERS)
    config.attribute_handler.attribute_mapping = {"style": _style}
    lines = (
        " ".join(line.split())
        for line in Inscriptis(html_meaning.spelled_out(beginning.tree()), config).get_text().splitlines()
    )
    return "\n".join(filter(None, [*lines, beginning.note]))


class Enough(Exception):
    pass


class Beginning:
    """A target for lxml's parser, which keeps as much as the limits allow. Embedded images and styles do not count."""

    def __init__(self) -> None:
        self.note, self._elements, self._room = "", MOST_ELEMENTS, MOST_CHARACTERS
        self._builder, self._open = TreeBuilder(), ["html"]
        self._builder.start("html", {})

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._elements -= 1
        self._room -= len(attributes.get("href", "")) + len(attributes.get("alt", ""))
        if len(self._open) > DEEPEST:
            self._stop(UNREAD)
        if self._elements < 0 or self._room < 0:
            self._stop(TOO_LONG)
        self._open.append(tag)
        self._builder.start(tag, {name: attributes[name] for name in KEPT if name in attributes})

    def data(self, text: str) -> None:
        if self._open[-1] in ("style", "script"):
            return
        text = SPACES.sub(" ", text)
        self._builder.data(text[: self._room])
        self._room -= len(text)
        if self._room < 0:
            self._stop(TOO_LONG)

    def end(self, tag: str) -> None:
        if len(self._open) > 1:
            self._builder.end(self._open.pop())

    def close(self) -> None:
        """The parser calls this, also after a stop."""

    def tree(self) -> Any:
        while self._open:
            self._builder.end(self._open.pop())
        return self._builder.close()

    def _stop(self, note: str) -> None:
        self.note = note
        raise Enough


def _style(style: str, element: HtmlElement) -> None:
    for name, value in STYLE.findall(style.lower()):
        (CssParse.attr_display if name == "display" else CssParse.attr_white_space)(value, element)
