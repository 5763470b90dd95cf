"""The Chat Completions dialect, however a server bends it."""

import json
from typing import Any

from assistant.llm.endpoints import Endpoint
from assistant.llm.errors import Refusal
from assistant.llm.profiles import AS_IT_CAME
from assistant.llm.reply import Call, Reply

PATH = "/chat/completions"
LENGTHS = ("max_tokens", "max_completion_tokens")
JSON = dict[str, Any]


def body(endpoint: Endpoint, request: JSON) -> JSON:
    fields = {endpoint.profile.length_parameter if name in LENGTHS else name: value for name, value in request.items()}
    messages = [_assistant(endpoint, each) if each["role"] == "assistant" else each for each in request["messages"]]
    return fields | {"messages": messages, "stream_options": {"include_usage": True}}


def _assistant(endpoint: Endpoint, neutral: JSON) -> JSON:
    profile, native = endpoint.profile, endpoint.own(neutral.get("native"))
    message = {"role": "assistant", "content": neutral.get("content") or ""}
    # Only reasoning that came in a field of its own goes back: not another model's, nor that from <think> tags.
    reasoning = neutral.get("reasoning", "") if "reasoning_name" in native else ""
    name = native.get("reasoning_name") if profile.reasoning_field == AS_IT_CAME else profile.reasoning_field
    if name and (reasoning or profile.reasoning_always):
        message[name] = reasoning
    if "reasoning_details" in native:
        message["reasoning_details"] = native["reasoning_details"]
    if calls := neutral.get("tool_calls"):
        foreign = profile.foreign_signature and {"google": {"thought_signature": profile.foreign_signature}}
        signatures = dict(enumerate(native.get("signatures") or [foreign]))
        message["tool_calls"] = [
            call | {"extra_content": signatures[place]} if signatures.get(place) else call
            for place, call in enumerate(calls)
        ]
    return message


def take(chunk: JSON, reply: Reply) -> None:
    if chunk.get("error") or ("choices" not in chunk and "message" in chunk):
        raise Refusal(chunk)
    if usage := chunk.get("usage"):
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
        reply.count(usage.get("prompt_tokens"), cached, usage.get("completion_tokens"))
    if not (choices := chunk.get("choices")):
        return
    if choices[0].get("error"):
        raise Refusal(choices[0])
    reply.finish_reason = choices[0].get("finish_reason") or reply.finish_reason
    # "message" comes from a server that ignores "stream".
    delta = choices[0].get("delta") or choices[0].get("message") or {}
    if heard := _take_reasoning(delta, reply) + _take_content(delta, reply) + _take_calls(delta, reply):
        reply.heard(heard)


def _take_reasoning(delta: JSON, reply: Reply) -> int:
    name = "reasoning_content" if delta.get("reasoning_content") else "reasoning"
    if reasoning := delta.get(name) or "":
        reply.reasoning.add(reasoning)
        reply.native["reasoning_name"] = name
    for detail in delta.get("reasoning_details") or ():
        _add_detail(reply.native.setdefault("reasoning_details", []), detail)
    return len(reasoning)


def _add_detail(details: list[JSON], piece: JSON) -> None:
    """OpenRouter streams a block of reasoning in pieces, and wants it back whole."""
    last = details[-1] if details else {}
    growing = next((name for name in ("text", "summary") if piece.get("type") == f"reasoning.{name}"), "")
    if growing and (last.get("type"), last.get("index")) == (piece["type"], piece.get("index")):
        whole = (last.get(growing) or "") + (piece.get(growing) or "")
        last.update({name: value for name, value in piece.items() if value} | {growing: whole})
    else:
        details.append(piece)


def _take_content(delta: JSON, reply: Reply) -> int:
    content = delta.get("content") or delta.get("refusal") or ""
    if isinstance(content, list):  # Mistral's reasoning models send typed parts.
        thought = "".join(inner.get("text", "") for part in content for inner in part.get("thinking", ()))
        reply.reasoning.add(thought)
        content = "".join(part.get("text", "") for part in content)
        reply.add_content(content)
        return len(thought) + len(content)
    if content:
        reply.add_content(content)
    return len(content)


def _take_calls(delta: JSON, reply: Reply) -> int:
    heard = 0
    for fragment in delta.get("tool_calls") or ():
        function = fragment.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        call = _call_for(reply.calls, fragment.get("index"), fragment.get("id") or "", name, arguments)
        call.extra_content = fragment.get("extra_content") or call.extra_content
        if name != call.name:  # Some servers repeat the name in every fragment; others cut it in pieces.
            call.name = name if name.startswith(call.name) else call.name + name
        if arguments.lstrip().startswith("{") and call.is_whole:
            call.arguments = arguments  # The whole again, or the real ones after a "{}".
        else:
            call.arguments += arguments
        heard += len(name) + len(arguments) or 1
    if heard and any(call.extra_content for call in reply.calls):
        reply.native["signatures"] = [call.extra_content for call in reply.calls]
    return heard


def _call_for(calls: list[Call], index: object, id_: str, name: str, arguments: str) -> Call:
    """The call that a fragment continues, or a new one. Neither `index` nor `id` can be relied on alone."""
    candidates = [call for call in calls if index is None or call.index in (index, None)]
    same = [call for call in candidates if id_ and call.id == id_]
    call = next(reversed(same or candidates), None)
    if call is not None and name and call.name:
        other_id = bool(id_ and call.id and not same)
        other_name = name != call.name and bool(call.arguments or index is None)
        # With no id to go by, a name after complete arguments starts the next call.
        restarts = not same and call.is_whole and (index is None or bool(arguments))
        if other_id or other_name or restarts:
            call = None
    if call is None:
        call = Call(index, id_)
        calls.append(call)
    call.id = call.id or id_
    return call
