"""The Responses dialect. Nothing is stored at the provider, so each request carries the whole history."""

from collections.abc import Iterator
from typing import Any

from assistant.llm.endpoints import Endpoint
from assistant.llm.errors import Refusal
from assistant.llm.reply import Call, Reply

PATH = "/responses"
JSON = dict[str, Any]
SAME = ("temperature", "top_p", "parallel_tool_calls")
ENDS = ("response.completed", "response.incomplete", "response.failed")
INCOMPLETE = {"max_output_tokens": "length", "content_filter": "content_filter"}


def body(endpoint: Endpoint, request: JSON) -> JSON:
    choice, form = request.get("tool_choice"), request.get("response_format")
    text = {"format": form and _flat(form), "verbosity": request.get("verbosity")}
    fields = {
        "input": [item for message in request["messages"] for item in _items(endpoint, message)],
        # Strict is this API's default, and would make every optional argument a required one.
        "tools": [_flat(tool) | {"strict": False} for tool in request.get("tools", ())] or None,
        "tool_choice": _flat(choice) if isinstance(choice, dict) else choice,
        "max_output_tokens": request.get("max_tokens") or request.get("max_completion_tokens"),
        "reasoning": request.get("reasoning_effort") and {"effort": request["reasoning_effort"]},
        "text": {name: value for name, value in text.items() if value} or None,
        "store": False,
        **{name: request.get(name) for name in SAME},
    }
    return {name: value for name, value in fields.items() if value is not None}


def _flat(typed: JSON) -> JSON:
    """Chat Completions nests an object's fields under the name of its type."""
    return {**typed.get(typed["type"], {}), "type": typed["type"]}


def _items(endpoint: Endpoint, message: JSON) -> Iterator[JSON]:
    content = message.get("content") or ""
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": _content(content)}
    elif message["role"] != "assistant":
        yield {"role": message["role"], "content": _content(content)}
    else:
        # Under the history's own ids, and with the arguments that it has made well-formed.
        calls = [{**call["function"], "type": "function_call", "call_id": call["id"]} for call in _calls(message)]
        output = endpoint.own(message.get("native")).get("output", [])
        if output and sum(item.get("type") == "function_call" for item in output) == len(calls):
            yield from (item | calls.pop(0) if item.get("type") == "function_call" else item for item in output)
            return
        if text := content if isinstance(content, str) else "".join(part.get("text", "") for part in content):
            yield {"role": "assistant", "content": text}
        yield from calls


def _calls(message: JSON) -> list[JSON]:
    return message.get("tool_calls") or []


def _content(content: str | list[JSON]) -> str | list[JSON]:
    return content if isinstance(content, str) else list(map(_part, content))


def _part(part: JSON) -> JSON:
    if part["type"] == "image_url":
        return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}
    if part["type"] == "file":
        return {"type": "input_file", **{name: part["file"].get(name) for name in ("filename", "file_data")}}
    return {"type": "input_text", "text": part["text"]}


def take(event: JSON, reply: Reply) -> None:
    kind = event.get("type", "")
    if kind == "error" or event.get("error"):
        raise Refusal(event)
    if kind.endswith(".delta"):
        _take_delta(kind, event["delta"], reply)
    elif kind == "response.output_item.added":
        if event["item"].get("type") == "message" and reply.text.value:
            reply.add_content("\n\n")
        elif event["item"].get("type") == "function_call":
            # Held until it is done, so that a call which breaks off is seen to be half a call.
            reply.calls.append(Call(event.get("output_index"), "", event["item"].get("name") or ""))
    elif kind == "response.reasoning_summary_part.added" and reply.reasoning.value:
        reply.reasoning.add("\n\n")
    elif kind == "response.output_item.done":
        _take_item(event.get("output_index"), event["item"], reply)
    elif kind in ENDS:
        _take_end(event["response"], reply)
    elif event.get("object") == "response":  # From a server that ignores "stream".
        _take_end(event, reply)


def _take_delta(kind: str, delta: str, reply: Reply) -> None:
    if kind in ("response.output_text.delta", "response.refusal.delta"):
        reply.add_content(delta)
    elif kind in ("response.reasoning_summary_text.delta", "response.reasoning_text.delta"):
        reply.reasoning.add(delta)
    reply.heard(len(delta))


def _take_item(index: object, item: JSON, reply: Reply) -> None:
    if item.get("type") == "function_call":
        begun = [call for call in reply.calls if call.index == index and not call.id]
        call = Call(index, item.get("call_id") or "call", item["name"], item.get("arguments") or "")
        reply.calls = [*(each for each in reply.calls if each not in begun[:1]), call]
    elif item.get("type") == "message" and not reply.text.value and not reply.markup and not reply.length:
        reply.add_content("".join(part.get("text") or part.get("refusal") or "" for part in item["content"]))
    # Reasoning without its content could only be looked up at the provider, which has not stored it.
    if item.get("type") != "reasoning" or item.get("encrypted_content") or item.get("content"):
        reply.native.setdefault("output", []).append(item)
    reply.heard(0)


def _take_end(response: JSON, reply: Reply) -> None:
    if usage := response.get("usage"):
        cached = (usage.get("input_tokens_details") or {}).get("cached_tokens")
        reply.count(usage.get("input_tokens"), cached, usage.get("output_tokens"))
    if response.get("error") or response.get("status") == "failed":
        raise Refusal(response)
    if "output" not in reply.native:
        for index, item in enumerate(response.get("output") or ()):
            _take_item(index, item, reply)
    reason = (response.get("incomplete_details") or {}).get("reason")
    reply.finish_reason = INCOMPLETE.get(reason, "length") if reason else "tool_calls" if reply.calls else "stop"
