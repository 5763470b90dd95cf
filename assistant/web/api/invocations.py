"""Send a message and wait for the answer, whole or as server-sent events."""

import asyncio
import contextlib
import json
from collections.abc import AsyncGenerator
from typing import Any

from asgiref.sync import async_to_sync
from django.db import DatabaseError
from django.http import Http404, HttpRequest
from ninja import Router
from ninja.errors import AuthenticationError

from approvals.base import streams
from approvals.base.long_calls import long_call
from assistant.agent import actions
from assistant.chat import status
from assistant.chat.access import access_conversation
from assistant.chat.models import Kind, Run, State
from assistant.web import credentials, threads
from assistant.web.api import schemas
from assistant.web.api.access import chatter
from assistant.web.changes import Changes, Deleted, Ended, SignedOut
from assistant.web.following import Follower, Text

router = Router()

KEEP_ALIVE_SECONDS = 15
BREAKS: dict[type[Exception], tuple[str, str]] = {
    SignedOut: ("unauthenticated", "The key or session is no longer valid."),
    Deleted: ("not_found", "The conversation was deleted."),
}
UNAVAILABLE = ("unavailable", "The database does not answer. The run goes on; ask for it by its id.")
Frame = dict[str, Any]


@router.post("/invocations", response=schemas.Run)
def invoke(request: HttpRequest, body: schemas.Invocation) -> Any:
    """Answers once the run has ended or waits. A client that goes away does not stop it."""
    if not body.stream and not body.wait:
        answer = _send(request, body)
        return status.describe(answer.run) | answer.extra
    place = streams.Place(chatter(request).pk)  # First, so that a refused request stores no message.
    try:
        answer = _send(request, body)
    except BaseException:
        place.leave()
        raise
    if body.stream:
        return streams.event_stream(place, _events(answer))
    try:
        with place, long_call():
            return async_to_sync(answer.whole)()
    except SignedOut:
        raise AuthenticationError from None
    except Deleted:
        raise Http404 from None


def _send(request: HttpRequest, body: schemas.Invocation) -> "Answer":
    user = chatter(request)
    conversation = access_conversation(user, body.conversation_id) if body.conversation_id else None
    try:
        run = actions.send_message(
            user,
            body.message,
            conversation,
            body.client_message_id or "",
            model=body.model or "",
            file_ids=body.files or (),
        )
    except actions.UseTheCard as refusal:
        return Answer(refusal.run, credentials.of(request), hint=str(refusal))
    return Answer(run, credentials.of(request))


class Answer:
    """A run's text as tokens which, joined, are its `response`."""

    def __init__(self, run: Run, credential: credentials.Credential, **extra: str) -> None:
        self.run, self.credential, self.extra = run, credential, extra
        self.parts: dict[int, str] = {}  # The text of each of its assistant items.
        self.sent = ""
        self.last: Frame = {}

    def describe(self) -> Frame:
        if not (run := Run.objects.filter(pk=self.run.pk).first()):
            raise Deleted
        return status.describe(run) | self.extra

    async def whole(self) -> Frame:
        async for _frame in self.frames():
            pass
        return self.last

    async def frames(self) -> AsyncGenerator[Frame, None]:
        follower = Follower(self.run.conversation_id, self.credential, 0, run_id=self.run.pk)
        async with contextlib.aclosing(follower.follow()) as news:
            async for piece in news:
                self._note(piece)
                if isinstance(piece, Changes) and piece.status not in status.BUSY:
                    self.last = await threads.read(self.describe)
                    if self.last["status"] not in status.BUSY:
                        break
                if frame := self._advance("\n\n".join(filter(None, self.parts.values()))):
                    yield frame
        if frame := self._advance(self.last["response"]):
            yield frame
        yield self.last | {"token": "", "done": True}

    def _note(self, piece: Changes | Text) -> None:
        if isinstance(piece, Text):
            if piece.field == "text" and piece.item in self.parts:
                self.parts[piece.item] += piece.text
            return
        for item in sorted(piece.items, key=lambda item: item.position):
            if item.run_id == self.run.pk and item.kind == Kind.ASSISTANT:
                self.parts[item.pk] = "" if item.state == State.DISCARDED else item.text

    def _advance(self, text: str) -> Frame | None:
        sent, self.sent = self.sent, text
        if not text.startswith(sent):  # The model failed part-way, and was asked again.
            return {"token": text, "done": False, "reset": True}
        return {"token": text[len(sent) :], "done": False} if text != sent else None


async def _events(answer: Answer) -> AsyncGenerator[str, None]:
    events: asyncio.Queue[str] = asyncio.Queue()
    tasks = [asyncio.create_task(_write(answer, events)), asyncio.create_task(_keep_alive(events))]
    try:
        while event := await events.get():
            yield event
        await tasks[0]
    finally:
        for task in tasks:
            task.cancel()


async def _write(answer: Answer, events: asyncio.Queue[str]) -> None:
    try:
        async for frame in answer.frames():
            events.put_nowait(_event(frame))
    except (Ended, DatabaseError) as error:
        code, detail = BREAKS.get(type(error), UNAVAILABLE)
        events.put_nowait(
            _event({"run_id": str(answer.run.pk), "code": code, "detail": detail, "token": "", "done": True})
        )
    finally:
        events.put_nowait("")


async def _keep_alive(events: asyncio.Queue[str]) -> None:
    """Proxies close a response that stays silent, as it does during a slow tool call."""
    while True:
        await asyncio.sleep(KEEP_ALIVE_SECONDS)
        events.put_nowait(": keep-alive\n\n")


def _event(frame: Frame) -> str:
    return f"data: {json.dumps(frame)}\n\n"
