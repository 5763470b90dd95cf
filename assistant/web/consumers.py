"""The websocket of a conversation. It only pushes. docs/reference/api.md lists the frames."""

import asyncio
import contextlib
import io
import json
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

import structlog
from autobahn.exception import Disconnected
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.core.exceptions import SuspiciousOperation
from django.core.handlers.asgi import ASGIRequest
from django.db import DatabaseError
from django.http import Http404, HttpRequest
from django.utils import timezone, translation

from approvals.base.errors import Forbidden, Problem
from approvals.base.scopes import require_scope
from approvals.base.streams import Place, TooManyStreams
from assistant.chat.access import access_conversation
from assistant.chat.models import State
from assistant.web import credentials, markdown, paging, presenting, threads
from assistant.web.changes import Changes, Deleted, SignedOut
from assistant.web.following import Follower, Text

log = structlog.get_logger(__name__)

SIGNED_OUT, DELETED, TOO_MANY, TRY_AGAIN = 4401, 4404, 4429, 4503


class Refuse(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


class Door:
    """The handshakes that come with one key or cookie pass one at a time, so that a flood of them delays no others."""

    in_use: WeakValueDictionary[tuple[bytes, bytes], "Door"] = WeakValueDictionary()

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.refused_at = 0.0

    @classmethod
    def of(cls, scope: Any) -> "Door":
        headers = dict(scope["headers"])
        return cls.in_use.setdefault((headers.get(b"authorization", b""), headers.get(b"cookie", b"")), cls())

    async def admit(self, check: Callable[[], Follower]) -> Follower:
        arrived = time.monotonic()
        async with self.lock:
            if arrived < self.refused_at:  # One refusal answers all that waited behind it, with no query.
                raise TooManyStreams("Too many are open.")
            try:
                return await threads.read(check)
            except TooManyStreams:
                self.refused_at = time.monotonic()
                raise


class ConversationSocket(Refuse):
    async def __call__(self, *arguments: Any) -> None:
        with contextlib.ExitStack() as self.held:  # Until the socket ends, however it does.
            await super().__call__(*arguments)

    async def connect(self) -> None:
        try:
            follower = await Door.of(self.scope).admit(self.admit)
        except TooManyStreams:
            await self.accept()  # A browser is not told why a handshake was refused.
            await self.close(TOO_MANY, "Too many sockets and event streams are open. Close one.")
            return
        except (Problem, Http404, SuspiciousOperation, UnicodeError):
            await self.close()
            return
        except DatabaseError as error:
            log.warning("socket not admitted; its reader will come back", error=type(error).__name__)
            await self.accept()  # A refused handshake is a 403, which tells a client not to try again.
            await self.close(TRY_AGAIN)
            return
        await self.accept()
        self.held.enter_context(self.place)
        self.held.callback(asyncio.create_task(self.push(follower)).cancel)

    def admit(self) -> Follower:
        request = ASGIRequest({**self.scope, "method": "GET"}, io.BytesIO())
        self.user = credentials.authenticate(request)
        check_origin(request, required=require_scope(request, "chat").via == "page")
        conversation = access_conversation(self.user, self.scope["url_route"]["kwargs"]["conversation_id"])
        self.language = page_language(request)
        self.splitters: dict[int, markdown.Splitter] = {}
        self.state: dict[str, Any] = {}
        after = paging.number(request.GET.get("after"), "after") or 0
        self.place = Place(self.user.pk)
        return Follower(conversation.pk, credentials.of(request), after, prepare=self.draw)

    async def push(self, follower: Follower) -> None:
        try:
            async with contextlib.aclosing(follower.follow()) as news:
                async for piece in news:
                    for frame in [self.text_frame(piece)] if isinstance(piece, Text) else piece.frames:
                        await self.send(json.dumps(frame, ensure_ascii=False))
        except Disconnected:
            pass  # The reader has said goodbye, and daphne has not told us yet.
        except SignedOut:
            await self.close(SIGNED_OUT)
        except Deleted:
            await self.close(DELETED)
        except DatabaseError as error:
            log.warning("socket closed; its reader will come back", error=type(error).__name__)
            await self.close(TRY_AGAIN)
        except Exception:
            log.exception("socket failed")
            await self.close(TRY_AGAIN)

    def draw(self, changes: Changes) -> None:
        with translation.override(self.language), timezone.override(self.user.zone):
            for item in changes.items:
                html = "" if item.state == State.DISCARDED else presenting.item_html(item, self.user)
                changes.frames.append({"type": "item", "item": presenting.item_json(item), "html": html})
                self.splitters.pop(item.pk, None)
                if item.state == State.STREAMING:
                    self.splitters[item.pk] = markdown.Splitter()
                    self.splitters[item.pk].feed(item.text)
        state = {
            "type": "state",
            "seq": changes.seq,
            "title": changes.heading.title,
            "archived": changes.heading.archived,
            "run": presenting.run_json(changes.run, changes.status),
        }
        if state != self.state and not changes.more:
            self.state = state
            changes.frames.append(state)

    def text_frame(self, piece: Text) -> dict[str, Any]:
        frame = {"type": "text", **vars(piece)}
        splitter = self.splitters[piece.item]
        if piece.field == "text" and (finished := splitter.feed(piece.text)):
            with translation.override(self.language):
                frame |= {"html": markdown.render(*finished), "open": splitter.open, "code": bool(splitter.fence)}
        return frame


def check_origin(request: HttpRequest, *, required: bool) -> None:
    """A browser sends its cookies with a socket that any site opens, so the site must be ours."""
    origin, host = request.headers.get("Origin"), request.get_host()
    if origin is None and not required:
        return
    secure = urlsplit(settings.DEPUTY_BASE_URL).scheme == "https"
    if origin not in (settings.DEPUTY_BASE_URL, f"https://{host}", f"https://{host}" if secure else f"http://{host}"):
        raise Forbidden("The socket was opened by another site.")


def page_language(request: HttpRequest) -> str:
    try:
        return translation.get_supported_language_variant(request.GET.get("language", ""))
    except LookupError:
        return settings.LANGUAGE_CODE
