"""Markdown in scripts that put no spaces between words, for every parser of a model's text."""

import re
from typing import Any
from unicodedata import east_asian_width

from linkify_it import LinkifyIt
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis

WIDE_PUNCTUATION = re.compile("[，。、；：！？（）【】《》〈〉「」『』“”…]")


def emphasis_without_spaces(parser: MarkdownIt) -> None:
    """A plugin. CommonMark lets `**` close after punctuation only if a space follows, which Chinese never has."""
    parser.inline.ruler.at("emphasis", _emphasis)


def _emphasis(state: StateInline, silent: bool) -> bool:
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before = state.src[start - 1] if start else " "
    after = state.src[state.pos] if state.pos < state.posMax else " "
    if state.src[start] == "*" and any(east_asian_width(each) in ("W", "F") for each in (before, after)):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


class LinkFinder(LinkifyIt):
    """Ends a bare link at Chinese punctuation, as it would at a space."""

    def pretest(self, text: str) -> bool:
        """Deputy links only what has a scheme or begins with //. The library's own pattern is far slower."""
        return ":" in text or "//" in text

    def match(self, text: str) -> Any:
        return super().match(WIDE_PUNCTUATION.sub(" ", text))

    def match_at_start(self, text: str) -> Any:
        return super().match_at_start(WIDE_PUNCTUATION.split(text, maxsplit=1)[0])
