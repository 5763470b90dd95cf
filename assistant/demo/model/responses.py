"""The same replies in the Responses format. A request is turned into Chat Completions' form for the rules."""

import base64
import secrets
import threading
import time
from collections.abc import Iterator
from itertools import count

from assistant.demo.model import wire
from assistant.demo.model.replies import Calls, Say
from assistant.demo.service import JSON


def as_chat(body: JSON) -> JSON:
    messages: list[JSON] = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
    for item in body.get("input") or ():
        kind = item.get("type", "message")
        if kind == "message":
            messages.append({"role": item["role"], "content": item["content"]})
        elif kind == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
        elif kind == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": ""})
            function = {"name": item["name"], "arguments": item["arguments"]}
            messages[-1].setdefault("tool_calls", []).append({"id": item["call_id"], "function": function})
    tools = [{"type": "function", "function": tool} for tool in body.get("tools", ())]
    return {"model": body.get("model"), "messages": messages} | ({"tools": tools} if "tools" in body else {})


def fault(body: JSON) -> str:
    if unknown := body.keys() & {"messages", "max_tokens", "max_completion_tokens", "response_format"}:
        return f"Unknown parameter: '{unknown.pop()}'."
    if any("name" not in tool for tool in body.get("tools", ())):
        return "Missing required parameter: 'tools[0].name'."
    for item in body.get("input") or ():
        if item.get("type") == "reasoning" and not item.get("encrypted_content") and body.get("store") is False:
            return f"Item with id '{item.get('id')}' not found. Items are not persisted when `store` is set to false."
    return ""


def stream(request: JSON, reply: Say | Calls) -> Iterator[JSON | threading.Event]:
    numbers, output = count(), list[JSON]()
    whole = {"id": _id("resp"), "object": "response", "created_at": int(time.time()), "model": request["model"]}
    whole |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}

    def event(kind: str, **fields: object) -> JSON:
        return {"type": f"response.{kind}", "sequence_number": next(numbers), **fields}

    yield event("created", response=whole | {"status": "in_progress", "output": []})
    for begun, item, delta, pieces, where in _items(reply):
        place = {"output_index": len(output)}
        yield event("output_item.added", item=item | begun, **place)
        for number, piece in enumerate(pieces):
            yield event(f"{delta}.delta", delta=piece, item_id=item["id"], **place, **where)
            if reply.hold and number == 0 and item["type"] != "reasoning":
                yield reply.hold
        yield event("output_item.done", item=item, **place)
        output.append(item)
    counted = wire.usage(request, reply)
    usage = {"input_tokens": counted["prompt_tokens"], "output_tokens": counted["completion_tokens"]}
    usage["input_tokens_details"] = counted["prompt_tokens_details"] | {"cache_write_tokens": 0}
    usage |= {"output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": counted["total_tokens"]}
    yield event("completed", response=whole | {"status": "completed", "output": output, "usage": usage})


def _items(reply: Say | Calls) -> Iterator[tuple[JSON, JSON, str, list[str], JSON]]:
    """Each output item: how it differs when begun, the whole, its kind of delta, its pieces, and their other fields."""
    if reply.reasoning:
        sealed = base64.b64encode(reply.reasoning.encode()).decode()
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        item = {"type": "reasoning", "id": _id("rs"), "summary": summary, "encrypted_content": sealed}
        begun: JSON = {"summary": [], "encrypted_content": None}
        yield begun, item, "reasoning_summary_text", wire.WORD.findall(reply.reasoning), {"summary_index": 0}
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        item = {"type": "message", "id": _id("msg"), "role": "assistant", "status": "completed", "content": content}
        begun = {"content": [], "status": "in_progress"}
        yield begun, item, "output_text", wire.WORD.findall(reply.text), {"content_index": 0, "logprobs": []}
    for call in wire.tool_calls(reply):
        item = {"type": "function_call", "id": _id("fc"), "call_id": call["id"], **call["function"]}
        yield {"arguments": ""}, item, "function_call_arguments", [call["function"]["arguments"]], {}


def _id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"
