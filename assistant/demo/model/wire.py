"""Replies in the Chat Completions format, and that format's rule about tool calls."""

import json
import re
import secrets
import threading
import time
from collections.abc import Iterator

from assistant.demo.model.replies import Calls, Say
from assistant.demo.service import JSON

WORD = re.compile(r"\s*\S+|\s+")


def tokens(value: object) -> int:
    """A rough count, at four characters to a token."""
    return len(json.dumps(value, ensure_ascii=False)) // 4


def pairing_fault(messages: list[JSON]) -> str:
    """Each tool call needs exactly one result, straight after the message that made it."""
    waiting: list[str] = []
    for message in messages:
        if message.get("role") == "tool":
            if message.get("tool_call_id") not in waiting:
                return "A message with role 'tool' must answer a preceding message with 'tool_calls'."
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = [call.get("id") for call in message.get("tool_calls") or []]
            if len(set(waiting)) < len(waiting):
                return "The ids of 'tool_calls' must differ."
    return f"These 'tool_calls' have no message with role 'tool' after them: {waiting}." if waiting else ""


def completion(request: JSON, reply: Say | Calls) -> JSON:
    message: JSON = {"role": "assistant", "content": reply.text or None}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if calls := tool_calls(reply):
        message["tool_calls"] = calls
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    return _envelope(request, "chat.completion") | {"choices": [choice], "usage": usage(request, reply)}


def stream(request: JSON, reply: Say | Calls) -> Iterator[JSON | str | threading.Event]:
    envelope, calls = _envelope(request, "chat.completion.chunk"), tool_calls(reply)

    def chunk(delta: JSON, finish_reason: str | None = None) -> JSON:
        return envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    words = [chunk({"content": word}) for word in WORD.findall(reply.text)]
    yield chunk({"role": "assistant", "content": ""})
    yield from (chunk({"reasoning_content": word}) for word in WORD.findall(reply.reasoning))
    yield from words[:1]
    if reply.hold:
        yield reply.hold
    yield from words[1:]
    for index, call in enumerate(calls):
        arguments = call["function"]["arguments"]
        yield chunk({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
        for part in (arguments[: len(arguments) // 2], arguments[len(arguments) // 2 :]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": part}}]})
    yield chunk({}, "tool_calls" if calls else "stop")
    if (request.get("stream_options") or {}).get("include_usage"):
        yield envelope | {"choices": [], "usage": usage(request, reply)}
    yield "data: [DONE]"


def _envelope(request: JSON, kind: str) -> JSON:
    return {
        "id": f"chatcmpl-{secrets.token_hex(8)}",
        "object": kind,
        "created": int(time.time()),
        "model": request["model"],
    }


def tool_calls(reply: Say | Calls) -> list[JSON]:
    return [
        {
            "id": f"call_{secrets.token_hex(8)}",
            "type": "function",
            "function": {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)},
        }
        for name, arguments in (reply.calls if isinstance(reply, Calls) else ())
    ]


def usage(request: JSON, reply: Say | Calls) -> JSON:
    prompt, answer = tokens(request["messages"]), tokens([reply.text, reply.reasoning, tool_calls(reply)])
    counts: JSON = {"prompt_tokens": prompt, "completion_tokens": answer, "total_tokens": prompt + answer}
    # As if all but the last message had been seen before.
    return counts | {"prompt_tokens_details": {"cached_tokens": tokens(request["messages"][:-1])}}
