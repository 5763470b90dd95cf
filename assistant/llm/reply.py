"""A model's reply while it comes in, in terms that both dialects share."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from approvals.base.text import storable
from assistant.llm.prices import Tokens, estimate

LONGEST = 200_000  # Characters of answer, reasoning and calls together.
ENDLESS = "endless"  # The finish reason of a reply that Deputy cut at that length.
THINK, THOUGHT = "<think>", "</think>"
# How chat templates start a tool call. It shows up as text when the server does not know the model's template.
CALL_MARKS = (
    "<tool_call>",
    "<|tool_call|>",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<function=",
    "<function_calls>",
    "<｜tool▁calls▁begin｜>",
    "<｜DSML｜",
)
CALL_MARK = re.compile("|".join(map(re.escape, CALL_MARKS)))
MARK_STARTS = frozenset(mark[:length] for mark in CALL_MARKS for length in range(1, len(mark)))
PICTURE = re.compile(r"data:image/\w+;base64,[^\"]*")  # It counts for far less than its length.
MARK_TAIL = re.compile(r"[<\[][^<\[]{0,20}\Z")


@dataclass
class Call:
    index: object
    id: str
    name: str = ""
    arguments: str = ""
    extra_content: Any = None

    @property
    def is_whole(self) -> bool:
        try:
            return isinstance(json.loads(self.arguments), dict)
        except (ValueError, RecursionError):
            return False


class Text:
    """Growing text that is storable at every moment, even if a chunk ends inside a surrogate pair."""

    def __init__(self) -> None:
        self.value = ""
        self.held = ""

    def add(self, piece: str) -> None:
        piece, self.held = self.held + piece, ""
        if "\ud800" <= piece[-1:] <= "\udbff":
            piece, self.held = piece[:-1], piece[-1]
        self.value += storable(piece)

    def close(self) -> None:
        self.value, self.held = self.value + storable(self.held), ""


class Reply:
    """The event loop writes it; other threads may read its text meanwhile."""

    def __init__(self) -> None:
        self.text, self.reasoning = Text(), Text()
        self.calls: list[Call] = []
        self.markup = ""  # A tool call that came as text, and all after it. It is never a part of the answer.
        # What only this model understands. It goes back with the message, under the same name.
        self.native: dict[str, Any] = {}
        self.finish_reason = ""  # In Chat Completions' words.
        self.prompt_tokens = self.cached_tokens = self.completion_tokens = 0
        self.length = 0
        self.started = self.last_heard = time.monotonic()
        self.first_token: float | None = None
        self.on_first_token: Callable[[], None] = lambda: None
        self._undecided = ""  # Content that may be the beginning of a tag.
        self._thinking = self._answering = self._in_code = False

    def heard(self, characters: int) -> None:
        self.length += characters
        self.last_heard = time.monotonic()
        if self.first_token is None:
            self.first_token = self.last_heard - self.started
            self.on_first_token()

    def add_content(self, piece: str) -> None:
        """Sort content into the answer, reasoning between <think> tags, and a tool call's markup."""
        rest, self._undecided = self._undecided + piece, ""
        if not self._answering:
            rest = self._take_thinking(rest)
        if rest:
            self._answering = True
            self._take_answer(rest)

    def count(self, prompt: Any, cached: Any, completion: Any) -> None:
        self.prompt_tokens, self.completion_tokens = (
            min(max(int(each or 0), 0), 10**9) for each in (prompt, completion)
        )
        self.cached_tokens = min(max(int(cached or 0), 0), self.prompt_tokens)

    def tokens(self, request: dict[str, Any]) -> Tokens:
        """For a server that reports no usage they are estimated, so that budgets still hold."""
        written = self.text.value + self.reasoning.value + "".join(call.arguments for call in self.calls)
        prompt = self.prompt_tokens or estimate(PICTURE.sub("x" * 5000, json.dumps(request, ensure_ascii=False)))
        return Tokens(prompt, self.cached_tokens, self.completion_tokens or estimate(written) + 1)

    def close(self) -> None:
        (self.reasoning if self._thinking else self.text).add(self._undecided)
        self._undecided = ""
        self.text.close()
        self.reasoning.close()
        self.calls = [call for call in self.calls if call.name or call.arguments]

    def _take_thinking(self, rest: str) -> str:
        """Gives what follows the reasoning."""
        if not self._thinking:
            if THINK.startswith(start := rest.lstrip()):
                self._undecided = rest
                return ""
            if not start.startswith(THINK):
                return start if self.reasoning.value else rest
            self._thinking, rest = True, start.removeprefix(THINK)
        thought, end, after = rest.partition(THOUGHT)
        if not end and THOUGHT.startswith(tail := thought[thought.rfind("<") :]):
            thought, self._undecided = thought.removesuffix(tail), tail
        self.reasoning.add(thought)
        self._thinking = not end
        return after.lstrip()

    def _take_answer(self, rest: str) -> None:
        if self.markup:
            self.markup += rest
            return
        for mark in CALL_MARK.finditer(rest):
            if self._in_code == bool(rest.count("`", 0, mark.start()) % 2):  # In code, the mark is only talked about.
                rest, self.markup = rest[: mark.start()], rest[mark.start() :]
                break
        else:
            if (tail := MARK_TAIL.search(rest[-22:])) and tail[0] in MARK_STARTS:
                rest, self._undecided = rest.removesuffix(tail[0]), tail[0]
        self._in_code ^= bool(rest.count("`") % 2)
        self.text.add(rest)
