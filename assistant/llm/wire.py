"""One request to a model server, and the reading of its event stream."""

import asyncio
import json
from typing import Any
from urllib.parse import parse_qsl
from weakref import WeakKeyDictionary

import aiohttp
import httpx2
import openai

from approvals.base import outgoing
from approvals.base.phrases import phrase
from approvals.base.text import storable
from assistant.llm import chat_completions, responses, rounds
from assistant.llm.endpoints import Endpoint
from assistant.llm.errors import ModelError, PassingError, Refusal, describe
from assistant.llm.reply import ENDLESS, LONGEST, Reply

DIALECTS: dict[str, Any] = {"chat": chat_completions, "responses": responses}
REPLY_BYTES = 64 * 1024 * 1024

_clients: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[object, openai.AsyncOpenAI]] = WeakKeyDictionary()


def _client(endpoint: Endpoint) -> openai.AsyncOpenAI:
    """One for each server that an admin has set or tried, as connections are kept open."""
    clients = _clients.setdefault(asyncio.get_running_loop(), {})
    header = endpoint.profile.key_header
    if (known := (endpoint.url, endpoint.key, header, outgoing.proxy_for(endpoint.url), outgoing.tls())) not in clients:
        url, _mark, query = endpoint.url.partition("?")
        # Retries and deadlines are the caller's, so that the user sees them. A redirect would take the key elsewhere.
        clients[known] = openai.AsyncOpenAI(
            base_url=url,
            api_key=endpoint.key or "none",
            default_query=dict(parse_qsl(query)),
            default_headers={header: endpoint.key} if header and endpoint.key else None,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=10),
            http_client=openai.DefaultAioHttpClient(follow_redirects=False, **outgoing.for_httpx(url)),
        )
    return clients[known]


async def close() -> None:
    """Hang up this event loop's connections."""
    for client in _clients.pop(asyncio.get_running_loop(), {}).values():
        await client.close()


def body(endpoint: Endpoint, request: dict[str, Any]) -> dict[str, Any]:
    """What is sent for a request."""
    fields = DIALECTS[endpoint.api].body(endpoint, request) | {"model": endpoint.model}
    kept = {name: value for name, value in fields.items() if name not in endpoint.profile.leaves_out}
    return kept | endpoint.extra | {"stream": True}


async def fill(endpoint: Endpoint, request: dict[str, Any], reply: Reply) -> None:
    content = storable(json.dumps(body(endpoint, request), ensure_ascii=False, separators=(",", ":"))).encode()
    try:
        # The SDK's method for raw requests: its typed ones refuse much that other providers' servers want and send.
        async with await _client(endpoint).post(
            DIALECTS[endpoint.api].PATH,
            content=content,
            cast_to=object,
            stream=True,
            stream_cls=openai.AsyncStream[object],
        ) as stream:
            await _read(endpoint, stream.response, reply)
    except openai.APIStatusError as error:
        wait = error.response.headers.get("retry-after", "")
        raise describe(error.status_code, error.body, endpoint.key, wait) from None
    except Refusal as refusal:
        raise describe(None, refusal.args[0], endpoint.key) from None
    except (openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
        if reply.first_token is not None:
            raise PassingError(phrase("The connection to the model server broke in mid-answer.")) from None
        raise PassingError(
            phrase("The model server cannot be reached. %(value)s", value=outgoing.cause(error, endpoint.url))
        ) from None
    finally:
        reply.close()
    if reply.native:
        reply.native["by"] = endpoint.identity
    if reply.finish_reason in ("insufficient_system_resource", "error"):
        raise PassingError(phrase("The model server gave up in mid-answer."))


async def _read(endpoint: Endpoint, response: httpx2.Response, reply: Reply) -> None:
    kind = response.headers.get("content-type", "")
    if "json" in kind:
        _take(endpoint, (await response.aread()).decode(errors="replace"), reply)
        if reply.first_token is None and not reply.finish_reason:
            raise ModelError(phrase("That address answers, but not as a model server does. It usually ends in /v1."))
        return
    if "event-stream" not in kind:
        raise ModelError(phrase("The model server's address gives a web page. It usually ends in /v1."))
    blocks = rounds.read(response.aiter_bytes(), reply)
    in_rounds = httpx2.Response(200, headers={"content-type": kind}, content=blocks, request=response.request)
    async for event in httpx2.EventSource(in_rounds, max_event_size=REPLY_BYTES):
        if event.data.strip() == "[DONE]":
            return
        if event.data:
            _take(endpoint, event.data, reply)
        # A call's JSON may spell each Chinese character with six, as \uXXXX, and a long mail must still fit.
        spelling = sum(len(call.arguments) for call in reply.calls) * 5 // 6
        if reply.length - spelling > LONGEST or response.num_bytes_downloaded > REPLY_BYTES:
            reply.finish_reason = ENDLESS
            return
    if not reply.finish_reason:
        raise PassingError(phrase("The model server's answer broke off before its end."))


def _take(endpoint: Endpoint, data: str, reply: Reply) -> None:
    try:
        DIALECTS[endpoint.api].take(json.loads(data, strict=False), reply)
    except (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError):
        raise PassingError(phrase("The model server sent something that is not a chat completion.")) from None
