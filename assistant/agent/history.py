"""The messages for a model request, built from transcript rows. Every call is paired with exactly one result."""

import json
import re
from collections import defaultdict
from itertools import groupby
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from assistant.agent import prompts
from assistant.chat.calls import cut_result
from assistant.chat.models import Item, Kind, Run, State, ToolCall

Message = dict[str, Any]

WINDOW = 200  # Items read at most, so that a turn costs the same however long the conversation is.
SHORTEST_RESULT = 300
SUBMITTED = "Submitted, not finished. Do not call it again: its outcome will come later, as a notice."


def turns_of(run: Run) -> tuple[list[list[Message]], bool]:
    """Each run's messages, oldest first, and whether there are older ones still."""
    newest = list(_newest(Item.objects.filter(run=run))) if run.root_id else list(_newest_of(run.conversation_id))
    calls: dict[int, list[ToolCall]] = defaultdict(list)
    if answers := [item.pk for item in newest if item.kind != Kind.USER]:
        for call in ToolCall.objects.filter(message__in=answers).defer("sources", "download").order_by("item_id"):
            calls[call.message_id].append(call)
    turns = [
        [message for item in turn for message in _messages(item, calls[item.pk])]
        for _, turn in groupby(reversed(newest), lambda item: item.run_id)
    ]
    more = len(newest) == WINDOW
    return (turns[1:] if more and len(turns) > 1 else turns), more


def _newest_of(conversation_id: UUID) -> QuerySet[Item]:
    return _newest(Item.objects.filter(conversation_id=conversation_id, run__isnull=False, run__root=None))


def _newest(items: QuerySet[Item]) -> QuerySet[Item]:
    spoken = items.exclude(kind__in=[Kind.CALL, Kind.ERROR]).filter(state__in=[State.DONE, State.INTERRUPTED])
    return spoken.order_by("-position")[:WINDOW]


def fit(system: str, turns: list[list[Message]], room: int, *, more: bool = False) -> list[Message]:
    """The newest turns that fit in `room` characters. Results are shortened before their turn is dropped."""
    kept: list[list[Message]] = []
    for turn in reversed(turns):
        turn = _shorten(turn, room)
        if kept and size(turn) > room:
            break
        kept.insert(0, turn)
        room -= size(turn)
    if more or len(kept) < len(turns):
        system += f"\n\n{prompts.TRIMMED}"
    messages: list[Message] = [{"role": "system", "content": system}]
    for message in (message for turn in kept for message in turn):
        # Some servers, Mistral's among them, refuse a user's message after anything but the assistant's.
        if message["role"] == "user" and messages[-1]["role"] in ("user", "tool"):
            messages.append({"role": "assistant", "content": "(No answer was given to this.)"})
        messages.append(message)
    return messages


def size(messages: list[Message]) -> int:
    return sum(len(str(value)) for message in messages for value in message.values())


def _shorten(turn: list[Message], room: int) -> list[Message]:
    limit = max((len(message["content"]) for message in turn if message["role"] == "tool"), default=0)
    shortened = turn
    while size(shortened) > room and limit > SHORTEST_RESULT:
        limit = max(limit * 2 // 3, SHORTEST_RESULT)
        shortened = [
            {**message, "content": cut_result(message["content"], limit)} if message["role"] == "tool" else message
            for message in turn
        ]
    return shortened


def _messages(item: Item, calls: list[ToolCall]) -> list[Message]:
    if item.kind == Kind.NOTICE and item.about:
        about = f"{item.about.name} (call {_id(item.about)})"
        return [{"role": "user", "content": f"[Notice] Your earlier call of {about} has ended. {item.text}"}]
    if item.kind != Kind.ASSISTANT:
        return [{"role": "user", "content": item.text}]
    if not item.text and not calls:
        return []
    message: Message = {"role": "assistant", "content": item.text}
    if item.reasoning:
        message[item.reasoning_name] = item.reasoning
    if calls:
        message["tool_calls"] = [_tool_call(call) for call in calls]
    results = (
        {"role": "tool", "tool_call_id": _id(call), "content": SUBMITTED if call.detached else call.result}
        for call in calls
    )
    return [message, *results]


def _id(call: ToolCall) -> str:
    return call.pk.hex[:9]  # Mistral takes exactly nine letters or digits; other servers take anything.


def _tool_call(call: ToolCall) -> Message:
    extra = {"extra_content": call.extra_content} if call.extra_content else {}
    return {"id": _id(call), "type": "function", "function": _function(call), **extra}


def _function(call: ToolCall) -> dict[str, str]:
    """Servers refuse a history with a malformed call, even one that they produced."""
    try:
        well_formed = isinstance(json.loads(call.arguments), dict)
    except (ValueError, RecursionError):
        well_formed = False
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed"
    return {"name": name, "arguments": call.arguments if well_formed else "{}"}
