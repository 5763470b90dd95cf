"""One request to the model on behalf of a run: its deadlines, its cost, and whether the reply can be used."""

import json
import time
from contextlib import nullcontext, suppress
from typing import Any

from django.conf import settings

from approvals.base.phrases import phrase
from assistant.agent import drafts, signals
from assistant.agent.lease import Lease, LeaseLost, Stopping
from assistant.chat import usage
from assistant.chat.models import Conversation, Item, State
from assistant.chat.transcript import changing
from assistant.llm import client
from assistant.llm.endpoints import Endpoint
from assistant.llm.errors import BrokenCall, EmptyAnswer, ModelError
from assistant.llm.reply import ENDLESS, THOUGHT, Reply

MOST_CALLS = 40


def ask(lease: Lease, endpoint: Endpoint, request: dict[str, Any], item: Item | None) -> Reply:
    """The reply streams into `item`, if there is one. The caller stores a whole reply, and counts its tokens."""
    reply = Reply()
    try:
        with drafts.showing(item, reply) if item else nullcontext():
            _wait_for(lease, endpoint, request, reply)
        check(reply, request)
    except (LeaseLost, Stopping, ModelError):
        if reply.first_token is not None:
            _keep_unfinished(lease, endpoint, request, item, reply)
        raise
    return reply


def out_of_time() -> ModelError:
    limit = settings.DEPUTY_RUN_SECONDS
    return ModelError(phrase("Stopped after %(seconds)s seconds of work, the limit for one request.", seconds=limit))


def said(reply: Reply) -> dict[str, Any]:
    return {"text": reply.text.value, "reasoning": reply.reasoning.value}


def _wait_for(lease: Lease, endpoint: Endpoint, request: dict[str, Any], reply: Reply) -> None:
    silence = settings.DEPUTY_LLM_SILENCE_SECONDS
    future = client.stream(endpoint, request, reply)
    lease.watch(future)
    try:
        while not future.done():
            # Keep-alive comments defeat a read time-out, so the deadlines are kept here.
            if (patience := reply.last_heard + silence - time.monotonic()) <= 0:
                raise ModelError(phrase("The model server sent nothing for %(seconds)s seconds.", seconds=silence))
            if lease.seconds_left <= 0:
                raise out_of_time()
            lease.pause(min(patience, lease.seconds_left))
        future.result()
    finally:
        future.cancel()
        signals.asked.send_robust(Reply, run=lease.run, endpoint=endpoint, request=request, reply=reply)


def check(reply: Reply, request: dict[str, Any]) -> None:
    """Raise for a reply that is neither an answer nor whole tool calls."""
    thought, end, answer = reply.text.value.partition(f"\n{THOUGHT}\n")
    if end and not reply.reasoning.value and "`" * 3 not in thought:  # Some chat templates open the tag themselves.
        reply.reasoning.value, reply.text.value = thought, answer.lstrip()
    if _is_a_call(reply.text.value, request):
        reply.markup, reply.text.value = reply.text.value, ""
    if reply.finish_reason == ENDLESS:
        reply.calls.clear()
    elif reply.finish_reason == "length" and (reply.markup or not all(call.is_whole for call in reply.calls)):
        raise BrokenCall(
            phrase(
                "The model's tool call was cut off at its length limit. Ask for less, or have an admin raise the limit."
            ),
            "Your tool call was cut off at the length limit, and did not run. Make it shorter, or tell the user.",
        )
    elif reply.markup and not reply.calls:
        raise BrokenCall(
            phrase("The model wrote its tool call as text. An admin must check the model server's chat template."),
            "Your tool call came as plain text, and did not run. Make a real tool call, or answer in words.",
        )
    elif len(reply.calls) > MOST_CALLS:
        raise ModelError(phrase("The model asked for more than %(limit)s tool calls at once.", limit=MOST_CALLS))
    elif not reply.calls and not reply.text.value.strip() and reply.finish_reason not in ("length", "content_filter"):
        raise EmptyAnswer(phrase("The model gave an empty answer."))


def _is_a_call(text: str, request: dict[str, Any]) -> bool:
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        written = json.loads(text)
        call = written[0] if isinstance(written, list) else written
        offered = [tool["function"]["name"] for tool in request["tools"]]
        return call["name"] in offered and ("arguments" in call or "parameters" in call)
    return False


def _keep_unfinished(
    lease: Lease, endpoint: Endpoint, request: dict[str, Any], item: Item | None, reply: Reply
) -> None:
    """The server bills it, and the user has read more of it than was stored. A stop has taken the lease by now."""
    usage.count(lease.run, endpoint, reply.tokens(request))
    if item:
        with suppress(Conversation.DoesNotExist), changing(item.conversation_id) as transcript:
            if Item.objects.filter(pk=item.pk, state__in=[State.STREAMING, State.INTERRUPTED]).exists():
                transcript.change(item.pk, **said(reply))
