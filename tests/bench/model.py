"""The model that every side faces, in a process of its own: python -m tests.bench.model PORT

Each word is the time at which it was sent, so that a client can tell how late it is.
"""

import asyncio
import json
import sys
import time

from aiohttp import web

CHUNKS, PER_SECOND, PARAGRAPH = 200, 50, 50
SHORT, MAIL = "Answer in one word.", "Mail Ann."
TICKS = 10_000  # To the second.
BEAT = 0.005  # Streams share their wake-ups, as this process takes its CPU from the one under test.
ENVELOPE = {"id": "chatcmpl-bench", "object": "chat.completion.chunk", "created": 1_700_000_000, "model": "bench"}
SEND = {
    "index": 0,
    "id": "call_1",
    "type": "function",
    "function": {
        "name": "send_email",
        "arguments": json.dumps({"to": ["ann@contoso.example"], "subject": "Budget", "body": "Agreed."}),
    },
}

last_request = {}


def event(**fields):
    return f"data: {json.dumps(ENVELOPE | fields)}\n\n".encode()


def chunk(delta, finish_reason=None):
    return event(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])


WORD = chunk({"content": "%d%s"})


async def complete(request):
    body = last_request["body"] = await request.json()
    said = body["messages"][-1]
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    await response.write(chunk({"role": "assistant", "content": ""}))
    if MAIL in said["content"]:
        await response.write(chunk({"tool_calls": [SEND]}, "tool_calls"))
    else:
        started = time.monotonic() // BEAT * BEAT
        for number in range(1 if SHORT in said["content"] or said["role"] == "tool" else CHUNKS):
            await asyncio.sleep(started + number / PER_SECOND - time.monotonic())
            gap = rb"\n\n" if number % PARAGRAPH == PARAGRAPH - 1 else b" "
            await response.write(WORD % (time.monotonic() * TICKS, gap))
        await response.write(chunk({}, "stop"))
    usage = {"prompt_tokens": 3000, "completion_tokens": CHUNKS, "total_tokens": 3000 + CHUNKS}
    await response.write_eof(event(choices=[], usage=usage) + b"data: [DONE]\n\n")
    return response


async def show_last_request(request):
    return web.json_response(last_request.get("body"))


if __name__ == "__main__":
    application = web.Application(client_max_size=2**24)
    application.add_routes([web.post("/v1/chat/completions", complete), web.get("/last", show_last_request)])
    web.run_app(
        application,
        host="127.0.0.1",
        port=int(sys.argv[1]),
        backlog=1024,
        print=None,
        handler_cancellation=True,
        access_log=None,
    )
