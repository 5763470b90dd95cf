"""Counting how much of each model request repeats the one before it, which is what a server can cache."""

import json
from collections.abc import Sequence
from typing import Any

from assistant.agent import signals


def as_read(request: dict[str, Any]) -> str:
    """The request in the order in which a model reads it: the system message, the tools, the conversation."""
    system, *history = request["messages"]
    return "\n".join(json.dumps(part, ensure_ascii=False) for part in (system, *request.get("tools", ()), *history))


def same_beginning(one: Sequence[object], other: Sequence[object]) -> int:
    """The length of what both begin with."""
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


class Meter:
    def __init__(self) -> None:
        self.previous = ""
        self.answered = False  # Whether the model has ever sent anything.
        self.sent = self.repeated = 0  # In characters, as every model has a tokenizer of its own.
        signals.asked.connect(self.hear)

    def hear(self, request: dict[str, Any], reply: Any, **details: Any) -> None:
        self.answered |= reply.first_token is not None
        self.measure(request)

    def measure(self, request: dict[str, Any]) -> None:
        text = as_read(request)
        self.sent += len(text)
        self.repeated += same_beginning(self.previous, text)
        self.previous = text

    def take_share(self) -> float:
        """The share of the requests since the last call."""
        share = self.repeated / self.sent if self.sent else 0
        self.sent = self.repeated = 0
        return share
