import asyncio
import contextlib
import itertools
import json
import threading
from collections import deque
from collections.abc import Callable, Iterable

from aiohttp import web

from assistant.demo.model import providers, responses, rules, wire
from assistant.demo.model.replies import Fail, Raw, Reply
from assistant.demo.service import JSON, Refusal, Service, bearer

READABLE_PACE = 0.015

# A function gets the request's JSON body.
Scripted = Reply | Callable[[JSON], Reply]


def refusal(failure: Fail) -> Refusal:
    kind = "server_error" if failure.status >= 500 else "invalid_request_error"
    error = {"message": failure.message, "type": kind, "param": None, "code": failure.code}
    return Refusal(failure.status, {"error": error}, failure.headers)


class Model(Service):
    name = "scripted-demo"
    key = "practice-model-key"

    def reset(self) -> None:
        super().reset()
        self.queued: deque[Scripted] = deque()
        self.default: Scripted = rules.answer  # For requests that find nothing queued.
        self.context_limit: int | None = None  # In tokens of four characters, over the messages.
        self.too_long = "This model's maximum context length is {limit} tokens, but the messages have {used}."
        self.acts_as = ""  # A provider, whose refusals it then makes.

    def environment(self) -> dict[str, str]:
        return {"DEPUTY_LLM_URL": f"{self.url}/v1", "DEPUTY_LLM_MODEL": self.name, "DEPUTY_LLM_KEY": self.key}

    def routes(self) -> Iterable[web.RouteDef]:
        yield web.get("/v1/models", self.models)
        yield web.post("/v1/chat/completions", self.complete)
        yield web.post("/v1/responses", self.complete)

    def script(self, *replies: Scripted) -> None:
        self.queued.extend(replies)

    async def models(self, request: web.Request) -> web.Response:
        self._check_key(request)
        model = {"id": self.name, "object": "model", "created": 0, "owned_by": "deputy"}
        return web.json_response({"object": "list", "data": [model]})

    async def complete(self, request: web.Request) -> web.StreamResponse:
        self._check_key(request)
        body, is_responses = await request.json(), request.path.endswith("/responses")
        if is_responses:
            if fault := responses.fault(body):
                raise refusal(Fail(400, fault))
            body = responses.as_chat(body)
        elif failure := providers.REFUSALS[self.acts_as](body):
            raise refusal(failure)
        self._check_request(body)
        scripted = self.queued.popleft() if self.queued else self.default
        reply = scripted(body) if callable(scripted) else scripted
        if isinstance(reply, Fail):
            raise refusal(reply)
        if isinstance(reply, Raw):
            return await self._stream(
                request, itertools.cycle(reply.lines) if reply.forever else reply.lines, reply.delay
            )
        if is_responses or body.get("stream"):
            lines = responses.stream(body, reply) if is_responses else wire.stream(body, reply)
            return await self._stream(request, lines, reply.delay or READABLE_PACE * self.practice.for_people)
        if reply.hold:
            await self.wait_for(reply.hold)
        return web.json_response(wire.completion(body, reply))

    def _check_key(self, request: web.Request) -> None:
        if bearer(request) != self.key:
            raise refusal(Fail(401, "Incorrect API key provided.", code="invalid_api_key"))

    def _check_request(self, body: JSON) -> None:
        if not body.get("model") or not body.get("messages") or body.get("tools") == []:
            raise refusal(Fail(400, "'model' and 'messages' are required, and 'tools' may not be an empty list."))
        if fault := wire.pairing_fault(body["messages"]):
            raise refusal(Fail(400, fault))
        if failure := providers.tools_fault(body.get("tools", [])):
            raise refusal(failure)
        if self.context_limit and (used := wire.tokens(body["messages"])) > self.context_limit:
            raise refusal(Fail(400, self.too_long.format(limit=self.context_limit, used=used)))

    async def _stream(
        self, request: web.Request, lines: Iterable[str | bytes | JSON | threading.Event], delay: float
    ) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-cache"})
        loop = asyncio.get_running_loop()
        with contextlib.suppress(ConnectionError, Refusal):  # The client left, or the service was reset.
            await response.prepare(request)
            due = loop.time()
            for number, line in enumerate(lines):
                if isinstance(line, threading.Event):
                    await self.wait_for(line)
                    due = loop.time()
                    continue
                await response.write(_encoded(line))
                # The opening chunk has no text, so the first word follows it at once. Lateness does not add up.
                due += delay if number else 0
                await asyncio.sleep(due - loop.time())
        return response


def _encoded(line: str | bytes | JSON) -> bytes:
    if isinstance(line, bytes):
        return line
    return (line if isinstance(line, str) else f"data: {json.dumps(line)}").encode() + b"\n\n"
