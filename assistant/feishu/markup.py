"""A model's Markdown as card elements. Feishu's own Markdown also has images, mentions and tags, so none is passed on:
the text is parsed here and written anew, with every character that could be syntax as an entity."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from approvals.base.markdown_budget import TooComplex, budgeted

Element = dict[str, Any]

PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).use(budgeted)
PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
EMPHASIS = {"strong": "**", "em": "*", "s": "~~"}
LONGEST_ELEMENT = 3000  # Characters. At six bytes each, the worst that JSON makes of one, it still fits in a card.


def elements(markdown: str) -> Iterator[Element]:
    try:
        blocks = [list(_lines(block, "")) for block in Node(PARSER.parse(markdown)).children]
    except (TooComplex, RecursionError):  # Emphasis can be nested without end.
        yield from plain(markdown)
        return
    for lines in blocks:
        while lines:
            if isinstance(lines[0], Verbatim):
                yield from plain(lines.pop(0))
                continue
            content = lines.pop(0)
            while lines and not isinstance(lines[0], Verbatim) and len(content + lines[0]) < LONGEST_ELEMENT:
                content += "\n" + lines.pop(0)
            yield {"tag": "markdown", "content": content}


def plain(text: str) -> Iterator[Element]:
    for start in range(0, len(text), LONGEST_ELEMENT):
        yield {"tag": "div", "text": {"tag": "plain_text", "content": text[start : start + LONGEST_ELEMENT]}}


class Verbatim(str):
    """A line that goes into an element in which nothing is markup."""


def _lines(node: Node, indent: str) -> Iterator[str]:
    if node.type in ("fence", "code_block"):
        yield Verbatim(node.content.rstrip("\n"))
    elif node.type in ("inline", "tr", "heading"):
        cells = [leaf for leaf in node.walk() if leaf.type == "inline"]
        line = " · ".join(map(_inline, cells))
        if len(line) > LONGEST_ELEMENT:
            yield Verbatim(" · ".join(cell.content for cell in cells))
        elif line:
            is_title = node.type == "heading" or (node.parent is not None and node.parent.type == "thead")
            yield f"**{line}**" if is_title and "*" not in line else line
    elif node.type == "list_item":
        marker = f"{node.info}. " if node.info else "- "
        for child in node.children:
            for line in _lines(child, indent + "    "):
                if isinstance(line, Verbatim) or child.type.endswith("_list"):
                    yield line
                else:
                    yield indent + marker + line
                    marker = " " * len(marker)
    else:
        for child in node.children:
            yield from _lines(child, indent)


def _inline(node: Node) -> str:
    if node.type in ("softbreak", "hardbreak"):
        return "\n"
    if not node.children:
        return _escape(node.content)
    inner = "".join(map(_inline, node.children))
    if node.type == "link":
        return _link(inner, str(node.attrs["href"]))
    mark = EMPHASIS.get(node.type, "")  # Of an image, this leaves the description.
    return f"{mark}{inner}{mark}"


def _link(label: str, href: str) -> str:
    try:
        parts = urlsplit(href)
    except ValueError:
        return label
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return label
    return f"[{label}]({quote(href, safe='%/:?#=&+,;@')}) {_escape(f'({parts.hostname})')}"


def _escape(text: str) -> str:
    return PUNCTUATION.sub(lambda found: f"&#{ord(found[0])};", text)
