"""A mail's Markdown. One parser draws the card and writes the mail, so that what arrives is what was shown.

Whatever could hide something is off: HTML, images, entities, and links whose address does not show.
"""

from collections.abc import Callable, Sequence
from functools import cache
from html import escape
from typing import Any

from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from approvals.base.markdown_budget import TooComplex, budgeted
from approvals.base.markdown_chinese import emphasis_without_spaces
from approvals.card import reveal
from approvals.preview import Preview

RULES = [
    "blockquote",
    "fence",
    "heading",
    "hr",
    "list",
    "table",
    "backticks",
    "emphasis",
    "link",
    "newline",
    "strikethrough",
]
PLAIN = {"paragraph_open", "paragraph_close", "inline", "text", "softbreak", "hardbreak"}
TABLE = '<table border="1" cellpadding="6" cellspacing="0">'  # Mail programs draw no lines of their own.


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("zero", {"breaks": True}).enable(RULES).use(budgeted).use(emphasis_without_spaces)
    parser.validateLink = lambda url: url.lower().startswith(("https://", "http://", "mailto:"))  # type: ignore[method-assign]
    return parser


def _tokens(text: str) -> list[Token]:
    """Blocks and what is inside them, in one row. Nothing for a text that is too much work."""
    try:
        blocks = _parser().parse(text)
    except TooComplex:
        return []
    return [token for block in blocks for token in (block.children or [] if block.type == "inline" else [block])]


def is_formatted(text: str) -> bool:
    return any(token.type not in PLAIN for token in _tokens(text))


def for_card(card: Preview) -> SafeString:
    return mark_safe(_html(_tokens(card.text), reveal.as_html, links=False))


def for_mail(card: Preview) -> str:
    if card.body_kind != "markdown":
        return f'<div style="white-space: pre-wrap">{"<br>".join(map(escape, card.text.splitlines()))}</div>'
    return _html(_tokens(card.text), escape, links=True)


def as_read(text: str) -> str:
    """The words without their formatting, and each link's address."""
    return "".join(
        token.content or ("" if token.nesting and not token.block else "\n") + _address(token)
        for token in _tokens(text)
    )


def _address(token: Token) -> str:
    return f" {token.attrs['href']} " if token.type == "link_open" else ""


def _html(tokens: Sequence[Token], text: Callable[[str], Any], *, links: bool) -> str:
    parts, address, words = [], "", ""
    for token in tokens:
        words += token.content
        if token.type == "link_open":
            address, words = str(token.attrs["href"]), ""
            parts.append(f'<a href="{escape(address)}">' if links else "<u>")
        elif token.type == "link_close":
            parts += ["</a>" if links else "</u>", "" if words == address else f" ({text(address)})"]
        elif token.type == "fence":
            parts.append(f"<pre>{text(token.content)}</pre>")
        elif token.type in ("text", "code_inline"):
            parts.append(f"<code>{text(token.content)}</code>" if token.tag else text(token.content))
        elif token.type == "table_open":
            parts.append(TABLE)
        elif not token.hidden:
            start = f' start="{int(token.attrs["start"])}"' if "start" in token.attrs else ""
            parts.append(f"</{token.tag}>" if token.nesting < 0 else f"<{token.tag}{start}>")
    return "".join(parts)
