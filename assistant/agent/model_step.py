"""One step of the model: the request, its visible retries, and storing the reply."""

import json
import time
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import F

from approvals.base.phrases import phrase as _
from approvals.base.text import storable, storable_json
from assistant.agent import catalog, drafts, ending, history, prompts, signals
from assistant.agent.lease import Lease, LeaseLost, Stopping
from assistant.agent.model import client
from assistant.agent.model.errors import ContextOverflow, ModelError, PassingError
from assistant.agent.model.reply import Reply
from assistant.chat import endpoint, runs, usage
from assistant.chat.endpoint import Endpoint
from assistant.chat.models import Conversation, Item, Kind, Run, State, ToolCall
from assistant.chat.transcript import changing

RETRY_WAITS = (1.0, 3.0)
LONGEST_WAIT = 30
MOST_CALLS = 40
MOST_ROOMS = 10_000

# How much history was found to fit, so that only one request pays for finding out. It is kept for each conversation:
# tools, memories and the script all change it, and one person's overflow must not shorten everybody's history.
_room: dict[tuple[str, str, UUID], int] = {}


def speak(lease: Lease) -> list[ToolCall]:
    """Ask the model and store its reply. Gives the calls that it made; with none, the run has ended."""
    server = endpoint.current()
    _check_limits(lease, server)
    item = _begin(lease, steps=1)
    run = lease.run
    system, (turns, more) = prompts.system_prompt(run), history.turns_of(run)
    tools = [catalog.schema(tool) for tool in catalog.offered(run.agent, run.user)]
    key = (server.url, server.model, run.conversation_id)
    usual = room = _room.get(key, settings.DEPUTY_HISTORY_CHARACTERS)
    waits = list(RETRY_WAITS)
    while True:
        messages = history.fit(system, turns, room, more=more)
        request = {"messages": messages, **({"tools": tools} if tools else {})}
        try:
            reply = _ask(lease, server, request, item)
        except ContextOverflow:
            room = history.size(messages[1:]) * 2 // 3
            if history.size(history.fit(system, turns, room)[1:]) >= history.size(messages[1:]):
                raise ModelError(_("This is too long for the model's context. Send less at a time.")) from None
        except PassingError as error:
            if not waits or (error.wait or 0) > LONGEST_WAIT:
                raise
            item = _wait_and_begin_again(lease, error, waits.pop(0))
            turns, more = history.turns_of(run)
        else:
            if room < usual:
                if len(_room) >= MOST_ROOMS:
                    _room.clear()
                _room[key] = room
            return _store(lease, item, request, reply)


def _check_limits(lease: Lease, server: Endpoint) -> None:
    if not server.url:
        raise ModelError(_("No model is set up yet. An admin can add one on the set-up page."))
    if lease.root.steps >= settings.DEPUTY_RUN_STEPS:
        message = _("Stopped after %(steps)d steps, the limit for one request.")
        raise ModelError(message % {"steps": settings.DEPUTY_RUN_STEPS})
    if lease.seconds_left <= 0:
        raise out_of_time()
    if refusal := usage.refusal(lease.run.user_id):
        raise ModelError(refusal)


def out_of_time() -> ModelError:
    message = _("Stopped after %(seconds)d seconds of work, the limit for one request.")
    return ModelError(message % {"seconds": settings.DEPUTY_RUN_SECONDS})


def _begin(lease: Lease, steps: int) -> Item:
    run = lease.run
    first = lease.root.steps == 0
    with lease.writing(steps=steps) as transcript:
        if not first:
            runs.close_streams(transcript, run, State.DISCARDED)  # What a worker was writing when it died.
        if run.root_id is None:
            runs.adopt_notices(run)
        if run.note:
            runs.update(run, note="")
        return transcript.add(Kind.ASSISTANT, run, state=State.STREAMING)


def _wait_and_begin_again(lease: Lease, error: PassingError, usual: float) -> Item:
    seconds = usual if error.wait is None else error.wait
    with lease.writing() as transcript:
        runs.close_streams(transcript, lease.run, State.DISCARDED)
        runs.update(lease.run, note=(_("Trying again. %(cause)s") % {"cause": error})[:300])
        if lease.run.root_id is None:
            runs.adopt_notices(lease.run)
        item = transcript.add(Kind.ASSISTANT, lease.run, state=State.STREAMING)
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        lease.pause(until - time.monotonic())
    with lease.writing():
        runs.update(lease.run, note="")
    return item


def _ask(lease: Lease, server: Endpoint, request: dict[str, Any], item: Item) -> Reply:
    reply = Reply()
    try:
        _hear(lease, server, request, item, reply)
    except (LeaseLost, Stopping, ModelError):
        if reply.first_token is not None:
            _keep_unfinished(lease.run, item, request, reply)
        raise
    return reply


def _hear(lease: Lease, server: Endpoint, request: dict[str, Any], item: Item, reply: Reply) -> None:
    silence = settings.DEPUTY_LLM_SILENCE_SECONDS
    with drafts.showing(item, reply):
        future = client.stream(server, request, reply)
        lease.watch(future)
        try:
            while not future.done():
                # Keep-alive comments defeat a read time-out, so the deadlines are kept here.
                if (patience := reply.last_heard + silence - time.monotonic()) <= 0:
                    raise ModelError(_("The model server sent nothing for %(seconds)d seconds.") % {"seconds": silence})
                if lease.seconds_left <= 0:
                    raise out_of_time()
                lease.pause(min(patience, lease.seconds_left))
            future.result()
        finally:
            future.cancel()
            signals.asked.send_robust(Reply, run=lease.run, endpoint=server, request=request, reply=reply)
    if len(reply.calls) > MOST_CALLS:
        raise ModelError(_("The model asked for more than %(limit)d tool calls at once.") % {"limit": MOST_CALLS})
    if not reply.calls and not reply.text.value.strip() and reply.finish_reason != "length":
        raise PassingError(_("The model gave an empty answer."))


def _keep_unfinished(run: Run, item: Item, request: dict[str, Any], reply: Reply) -> None:
    """The server bills it, and the user has read more of it than was stored. A stop has taken the lease by now."""
    prompt, completion = _tokens(request, reply)
    usage.spend(run.user_id, prompt + completion)
    with suppress(Conversation.DoesNotExist), changing(run.conversation_id) as transcript:
        Run.objects.filter(pk=run.pk).update(
            prompt_tokens=F("prompt_tokens") + prompt, completion_tokens=F("completion_tokens") + completion
        )
        if Item.objects.filter(pk=item.pk, state__in=[State.STREAMING, State.INTERRUPTED]).exists():
            transcript.change(item.pk, **_said(reply))


def _said(reply: Reply) -> dict[str, str]:
    return {"text": reply.text.value, "reasoning": reply.reasoning.value, "reasoning_name": reply.reasoning_name}


def _tokens(request: dict[str, Any], reply: Reply) -> tuple[int, int]:
    """A server that reports no usage is reckoned at four characters to the token, so that budgets still hold."""
    written = reply.text.value + reply.reasoning.value + "".join(call.arguments for call in reply.calls)
    prompt = reply.prompt_tokens or len(json.dumps(request, ensure_ascii=False)) // 4
    return prompt, reply.completion_tokens or len(written) // 4 + 1


def _store(lease: Lease, item: Item, request: dict[str, Any], reply: Reply) -> list[ToolCall]:
    run = lease.run
    prompt, completion = _tokens(request, reply)
    with lease.writing(prompt_tokens=prompt, completion_tokens=completion) as transcript:
        transcript.change(item.pk, state=State.DONE, **_said(reply))
        calls = [
            ToolCall.objects.create(
                run=run,
                item=transcript.add(Kind.CALL, run),
                message=item,
                name=storable(call.name)[:200],
                arguments=storable(call.arguments),
                extra_content=storable_json(call.extra_content),
            )
            for call in reply.calls
        ]
        if not calls and reply.finish_reason in ("length", "content_filter"):
            too_long = _("The model server cut the answer short at its length limit.")
            filtered = _("The model server cut the answer short at its content filter.")
            ending.fail(transcript, run, too_long if reply.finish_reason == "length" else filtered)
        elif not calls:
            ending.complete(transcript, run)
        usage.spend(run.user_id, prompt + completion)
    return calls
