import json
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import IntegrityError
from django.utils import timezone

from approvals.base.text import storable
from assistant.agent.start_run import start_run
from assistant.chat.models import Run
from assistant.identity.models import User
from assistant.llm.reply import Reply
from assistant.playground.models import CHANNEL, Exchange


def call_tool(user: User, agent: str, name: str, arguments: dict[str, Any]) -> Run:
    # The values go into a message of the user's, which is how a card knows that they were typed.
    text = storable("\n".join([f"Call {name}", *(f"{field}: {value}" for field, value in arguments.items())]))
    return start_run(user, text, title=name, calls=[(name, arguments)], direct=True, agent=agent, channel=CHANNEL)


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
