"""A task's events as server-sent events, and its artifacts as downloads."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator

from channels.db import database_sync_to_async
from django.http import Http404, StreamingHttpResponse
from django.utils.http import content_disposition_header

from approvals.base import streams
from sandbox import payloads
from sandbox.models import Artifact, Event, Task

POLL_SECONDS = 0.2
HEARTBEAT_SECONDS = 15
BATCH = 200


def events(task: Task, after: int) -> StreamingHttpResponse:
    return streams.event_stream(streams.Place(task.user_id), _frames(task, after))


async def _frames(task: Task, after: int) -> AsyncGenerator[str, None]:
    clock = asyncio.get_running_loop().time
    yield ": connected\n\n"
    spoke = clock()
    while True:
        found, done = await database_sync_to_async(_next)(task, after)
        for event in found:
            yield f"id: {event.number}\ndata: {json.dumps(payloads.of_event(event, task))}\n\n"
            after, spoke = event.number, clock()
        if done:
            return
        if clock() - spoke >= HEARTBEAT_SECONDS:
            yield ": heartbeat\n\n"
            spoke = clock()
        if len(found) < BATCH:
            await asyncio.sleep(POLL_SECONDS)


def _next(task: Task, after: int) -> tuple[list[Event], bool]:
    """The events that follow, and whether there will be no more."""
    state = Task.objects.filter(pk=task.pk, user__is_active=True).values_list("ended_at", "last_event").first()
    if state is None:
        return [], True
    ended, last = state
    found = list(task.events.filter(number__gt=after)[:BATCH]) if last > after else []
    return found, bool(ended) and after + len(found) >= last


def download(artifact: Artifact) -> StreamingHttpResponse:
    """In pieces: under ASGI, Django's FileResponse reads the whole file into memory first."""
    try:
        file = artifact.file.open("rb")
    except FileNotFoundError:
        raise Http404("The artifact's file is gone.") from None

    async def pieces() -> AsyncIterator[bytes]:
        with file:
            while piece := await asyncio.to_thread(file.read, 1 << 18):
                yield piece

    headers = {
        "Content-Disposition": content_disposition_header(True, artifact.filename),
        "Content-Length": artifact.size,
        "Cache-Control": "no-store",
    }
    kind = "application/gzip" if artifact.type == Artifact.Type.SNAPSHOT else "text/plain; charset=utf-8"
    return StreamingHttpResponse(pieces(), content_type=kind, headers=headers)
