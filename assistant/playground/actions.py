import json
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import IntegrityError
from django.utils import timezone

from approvals.audit import actions as audit
from approvals.base.text import storable
from assistant.agent.send_message import check_message, check_sender
from assistant.chat import actions as conversations
from assistant.chat import runs
from assistant.chat.models import Kind, Run, ToolCall
from assistant.chat.transcript import changing
from assistant.identity.models import User
from assistant.llm.reply import Reply
from assistant.playground.models import CHANNEL, Exchange


def call_tool(user: User, agent: str, name: str, arguments: dict[str, Any]) -> Run:
    """Start a run as if the model had made this one call. From there on it is the agent's, with all its checks."""
    # The values go into a message of the user's, which is how a card knows that they were typed.
    text = storable("\n".join([f"Call {name}", *(f"{field}: {value}" for field, value in arguments.items())]))
    check_message(text, "")
    check_sender(user)
    with audit.atomic():
        conversation = conversations.create_conversation(user, conversations.title_from(name), CHANNEL)
        with changing(conversation.pk) as transcript:
            run = runs.start(transcript, user.pk, agent=agent, direct=True)
            transcript.add(Kind.USER, run, text=text)
            message = transcript.add(Kind.ASSISTANT, run)
            item = transcript.add(Kind.CALL, run)
            ToolCall.objects.create(run=run, item=item, message=message, name=name, arguments=_json(arguments))
    return run


def record(run: Run, request: dict[str, Any], reply: Reply) -> None:
    seconds = time.monotonic() - reply.started
    calls = [{"name": call.name, "arguments": call.arguments} for call in reply.calls]
    said = {"reasoning": reply.reasoning.value, "content": reply.text.value, "tool_calls": calls}
    with suppress(IntegrityError):  # The conversation was deleted meanwhile.
        Exchange.objects.create(
            run=run,
            request=_json(request),
            reply=_json({name: value for name, value in said.items() if value}),
            finish_reason=storable(str(reply.finish_reason)),
            prompt_tokens=reply.prompt_tokens,
            completion_tokens=reply.completion_tokens,
            started_at=timezone.now() - timedelta(seconds=seconds),
            first_token_seconds=reply.first_token,
            seconds=seconds,
        )


def _json(value: Any) -> str:
    return storable(json.dumps(value, ensure_ascii=False, indent=2))
