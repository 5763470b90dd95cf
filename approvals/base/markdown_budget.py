"""A limit on the work of parsing Markdown, for every place that shows a model's.

A few kilobytes can ask the parser for millions of table cells, or for seconds of looking for closing brackets. So its
steps are counted, and a text that takes too many is shown plain. Steps and not seconds, so that a text always looks
the same.
"""

from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline

MOST_STEPS = 60_000  # Enough for 100,000 characters of ordinary writing, or a table of 5,000 cells.
STEPS_A_CHARACTER = 5


class TooComplex(Exception):
    pass


@dataclass
class Budget:
    """Pass one as `env["budget"]` to share it between texts. Otherwise each text gets its own."""

    left: float = MOST_STEPS
    floor: float = 0  # What must be left of it when the text in hand is done.
    blocks: int = 0  # How many of that text's block tokens are paid for.

    def spend(self, steps: float) -> None:
        self.left -= steps
        if self.left < self.floor:
            raise TooComplex


def budgeted(parser: MarkdownIt) -> None:
    """A plugin, with which the parser raises TooComplex."""
    parser.core.ruler.before("normalize", "budget_start", _start)
    parser.block.ruler.before("table", "budget", _line, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    parser.inline.ruler.before("text", "budget", _piece)
    parser.core.ruler.push("budget_links", _links)


def _start(state: StateCore) -> None:
    budget = state.env.setdefault("budget", Budget())
    budget.floor, budget.blocks = max(budget.left - 100 - STEPS_A_CHARACTER * len(state.src), 0), 0
    budget.spend(5 + len(state.src) / 20 + state.src.count("\n") / 2 + state.src.count("|"))


def _line(state: StateBlock, *where: Any) -> bool:
    budget = state.env["budget"]
    new, budget.blocks = len(state.tokens) - budget.blocks, len(state.tokens)
    budget.spend(1 + new)
    return False


def _piece(state: StateInline, silent: bool) -> bool:
    state.env["budget"].spend(1 + len(state.src) / 2000)  # A rule may search the rest of its paragraph.
    return False


def _links(state: StateCore) -> None:
    # One long address can be named many times by a short reference.
    pieces = (piece for block in state.tokens for piece in block.children or ())
    state.env["budget"].spend(sum(len(str(value)) for piece in pieces for value in piece.attrs.values()) / 20)
