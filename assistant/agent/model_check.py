"""Whether a model can do Deputy's work: it is given the real tools, and must call one and take its result."""

import json
from dataclasses import dataclass
from typing import Any

from approvals.base.phrases import phrase
from assistant.agent import model_request
from assistant.agent.prompt import definitions, offer, system
from assistant.identity.models import User
from assistant.llm import client, context
from assistant.llm.endpoints import Endpoint
from assistant.llm.errors import ModelError, NeedsAdmin
from assistant.llm.reply import Reply

SECONDS = 90  # For each of the two requests. A local model may have to be loaded first.
ENOUGH_CONTEXT = 8192
# `remember` is there for everyone, whatever is set up. Nothing is run.
REQUEST = "Remember that I prefer short answers. Use your remember tool."
NO_CALL = phrase("The model answered, but called no tool. Deputy needs a model and a server that do.")
RAISE_CONTEXT = {
    "ollama": phrase("Ollama cuts longer requests silently. Start it with OLLAMA_CONTEXT_LENGTH=16384 or more."),
    "llamacpp": phrase("Start llama-server with --ctx-size 16384 or more."),
    "": phrase("Give it 16384 or more."),
}


@dataclass(frozen=True)
class Verdict:
    failure: str
    told_context: int | None  # What the server said of its context.
    warnings: tuple[str, ...]


def check(endpoint: Endpoint, user: User | None = None, *, keep_context: bool = False) -> Verdict:
    """With that person's tools, or else an admin's. With `keep_context`, the caller stores the size that is told."""
    user = user or User.objects.filter(is_superuser=True, is_active=True).first() or User(pk=0, username="admin")
    own = endpoint.profile.tells_context
    ways = [own] if own else list(context.WAYS) if endpoint.profile.name == "generic" else []
    way, told = next(((way, size) for way in ways if (size := context.ask(endpoint, way))), ("", None))
    offered = offer.to(user)
    size = min(filter(None, [told, endpoint.context]), default=endpoint.profile.context)
    failure, warnings = "", []
    try:
        _call_a_tool(endpoint, user, offered, size)
    except ModelError as error:
        failure = error.for_admin if isinstance(error, NeedsAdmin) else str(error)
    if size < ENOUGH_CONTEXT and (told or not failure):
        fix = RAISE_CONTEXT.get(way or own, RAISE_CONTEXT[""])
        warnings.append(
            phrase(
                "Its context holds only %(size)s tokens, so chats are shortened early and often. %(fix)s",
                size=size,
                fix=fix,
            )
        )
    if told and told < (assumed := endpoint.context or (told if own or keep_context else endpoint.profile.context)):
        warnings.append(
            phrase(
                "The server holds %(told)s tokens, and Deputy assumes %(assumed)s. Set the context size.",
                told=told,
                assumed=assumed,
            )
        )
    if unusable := ", ".join(tool.name for tool in offered.withheld.get(offer.UNUSABLE, ())):
        warnings.append(
            phrase(
                "These tools are left out, as their arguments are not a plain object: %(unusable)s", unusable=unusable
            )
        )
    return Verdict(failure, told, tuple(warnings))


def _call_a_tool(endpoint: Endpoint, user: User, offered: offer.Offer, size: int) -> None:
    known = (*offered.usable, *offered.withheld.get(offer.FORBIDDEN, ()))
    tools = {tool.name: tool for tool in offer.listed(offered, size)} | {
        t.name: t for t in known if t.name == "remember"
    }
    prompt = system.prompt(user, "main", offer.Offer(list(tools.values()), {}, {}))
    messages: list[dict[str, Any]] = [{"role": "system", "content": prompt}, {"role": "user", "content": REQUEST}]
    request = {"messages": messages, "tools": list(map(definitions.of, tools.values()))}
    reply = _ask(endpoint, request)
    if not any(call.name in tools and call.is_whole for call in reply.calls):
        raise ModelError(NO_CALL)
    # Some servers take the first request, and refuse the one that carries a call and its result.
    calls = [
        {"id": f"call{place:05}", "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for place, call in enumerate(reply.calls)
    ]
    said = {"content": reply.text.value, "reasoning": reply.reasoning.value, "native": reply.native}
    messages.append({"role": "assistant", "tool_calls": calls, **said})
    messages += [{"role": "tool", "tool_call_id": call["id"], "content": json.dumps("Done.")} for call in calls]
    _ask(endpoint, request, judge=False)


def _ask(endpoint: Endpoint, request: dict[str, Any], *, judge: bool = True) -> Reply:
    future = client.stream(endpoint, request, reply := Reply())
    try:
        future.result(SECONDS)
    except TimeoutError:
        future.cancel()
        raise ModelError(
            phrase("The model gave no whole answer within %(seconds)s seconds.", seconds=SECONDS)
        ) from None
    if judge:
        model_request.check(reply, request)
    return reply
