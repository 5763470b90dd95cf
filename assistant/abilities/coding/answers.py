"""A coding task's model, asked in whichever dialect it speaks, and its reply as opencode reads it."""

import asyncio
import secrets
import time
from collections.abc import AsyncGenerator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from django.conf import settings

from approvals.base.errors import Invalid, Unavailable
from assistant.chat import usage
from assistant.identity.models import User
from assistant.llm import client, endpoints
from assistant.llm.endpoints import Endpoint
from assistant.llm.errors import ContextOverflow, ModelError, PassingError
from assistant.llm.models import DEFAULT
from assistant.llm.prices import Tokens
from assistant.llm.reply import ENDLESS, Reply
from sandbox import natives
from sandbox.models import Task
from sandbox.provider import ModelFailed

POLL_SECONDS = 0.05
SILENCE_SECONDS = 600  # Longer than in a chat: opencode's requests are long, and nobody watches.
SHORTEST_KEY = 12  # A local server's placeholder, such as "ollama", is a word that code may well contain.

JSON = dict[str, Any]


def endpoint_for(user: User, name: str) -> Endpoint:
    """One of the person's models by its name; or else, by the server's name for it, one on the server of `default`."""
    rows = endpoints.listed(user)
    if not rows:
        raise Unavailable(endpoints.NONE_SET_UP, code="no_model")
    offered = [row.name for row in rows]
    if not name or name.lower() in map(str.lower, offered):
        return endpoints.of(endpoints.choose(rows, name))
    if DEFAULT in offered:
        default = endpoints.of(endpoints.choose(rows, DEFAULT))
        if name == default.model:
            return default
        if name in settings.DEPUTY_SANDBOX_MODELS:
            return replace(default, model=name, context=None)
        offered += settings.DEPUTY_SANDBOX_MODELS
    raise Invalid(
        f"opencode_profile.model: choose one of {', '.join(offered)} (your models, and DEPUTY_SANDBOX_MODELS)."
    )


class ModelAnswer:
    """sandbox.provider.Answer says what each method must do."""

    def __init__(self, task: Task, request: JSON) -> None:
        self._task, self._endpoint = task, endpoint_for(task.user, task.model_choice)
        self._request = request | {"messages": natives.restored(task, request["messages"])}
        self._reply, self._refused = Reply(), False
        self._head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time())}
        self._head["model"] = self._endpoint.model

    async def chunks(self) -> AsyncGenerator[JSON | None]:
        reply, sent = self._reply, 0
        await asyncio.to_thread(client.load)
        filling = asyncio.create_task(client.fill(self._endpoint, self._request, reply))
        try:
            while not (await asyncio.wait([filling], timeout=POLL_SECONDS))[0]:
                if time.monotonic() - reply.last_heard > SILENCE_SECONDS:
                    raise ModelFailed(f"The model server sent nothing for {SILENCE_SECONDS} seconds.", passing=True)
                fresh = reply.text.value[sent:]
                sent += len(fresh)
                yield self._chunk({"role": "assistant", "content": self._without_key(fresh)}) if fresh else None
            filling.result()
        except ModelError as error:
            self._refused = reply.first_token is None
            raise _failure(error) from None
        finally:
            filling.cancel()
        self._mend_calls()
        if reply.calls and reply.native:
            await asyncio.to_thread(natives.keep, self._task, reply.calls[0].id, reply.native, reply.reasoning.value)
        yield self._chunk(self._message(sent), self._finish_reason()) | {"usage": self._usage()}

    def whole(self) -> JSON:
        choice = {"index": 0, "message": self._message(0), "finish_reason": self._finish_reason()}
        return self._head | {"object": "chat.completion", "choices": [choice], "usage": self._usage()}

    def charge(self) -> tuple[int, Decimal]:
        tokens = Tokens() if self._refused else self._reply.tokens(self._request)
        usage.charge(self._task.user, usage.groups_of(self._task.user), self._endpoint, tokens)
        return tokens.total, self._endpoint.prices.of(tokens)

    def _mend_calls(self) -> None:
        """Some servers give no ids, or the same ones in every answer."""
        if self._reply.finish_reason == ENDLESS:
            self._reply.calls.clear()
        used = {"", *(call["id"] for message in self._request["messages"] for call in message.get("tool_calls", ()))}
        for call in self._reply.calls:
            if call.id in used or len(call.id) > natives.LONGEST_ID:
                call.id = secrets.token_hex(5)[:9]  # Mistral takes no other shape.
            used.add(call.id)

    def _chunk(self, delta: JSON, finish_reason: str | None = None) -> JSON:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return self._head | {"object": "chat.completion.chunk", "choices": [choice]}

    def _message(self, sent: int) -> JSON:
        reply = self._reply
        message: JSON = {"role": "assistant", "content": self._without_key(reply.text.value[sent:] + reply.markup)}
        for index, call in enumerate(reply.calls):
            function = {"name": call.name, "arguments": self._without_key(call.arguments or "{}")}
            typed = {"index": index, "id": call.id, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(typed)
        return message

    def _finish_reason(self) -> str:
        if (reason := self._reply.finish_reason) in (ENDLESS, "length"):
            return "length"
        return "tool_calls" if self._reply.calls else reason if reason == "content_filter" else "stop"

    def _usage(self) -> JSON:
        tokens = self._reply.tokens(self._request)
        counts = {"prompt_tokens": tokens.prompt, "completion_tokens": tokens.completion, "total_tokens": tokens.total}
        return counts | {"prompt_tokens_details": {"cached_tokens": tokens.cached}}

    def _without_key(self, text: str) -> str:
        key = self._endpoint.key
        return text.replace(key, "[key]") if len(key) >= SHORTEST_KEY else text


def _failure(error: ModelError) -> ModelFailed:
    if isinstance(error, ContextOverflow):  # In these words opencode knows it, and shortens the history.
        return ModelFailed(f"The input exceeds the context window. {error}", code="context_length_exceeded")
    if isinstance(error, PassingError):
        return ModelFailed(error, passing=True, retry_after=error.wait)
    return ModelFailed(error)
