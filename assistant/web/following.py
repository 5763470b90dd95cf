"""Following a conversation as it changes, for the websocket and for /invocations.

`live` only makes this quick. Whatever it loses is made up for from the database.
"""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator
from dataclasses import dataclass
from uuid import UUID

import structlog
from django.conf import settings
from django.db import DatabaseError

from assistant.chat import live
from assistant.chat.live import Message
from assistant.chat.models import Conversation, Item, State
from assistant.web import credentials, threads
from assistant.web.changes import Changes, Heading, read_changes
from assistant.web.credentials import Credential

log = structlog.get_logger(__name__)

FIELDS = ("reasoning", "text")
BACKLOG = 1000  # Pieces of text. A reader that falls further behind is served from the database.
GAP_SECONDS = 0.5  # Partial text is stored once a second.
MORE_SECONDS = 1  # The longest that a message goes unshown because no worker has begun to answer it.


@dataclass
class Text:
    """More of an item that is streaming. It follows on exactly from what the follower has given so far."""

    item: int
    field: str
    offset: int
    text: str


class Follower:
    """Gives `Changes` and `Text` in order, each piece once. Raises `Ended` when the reader may follow no longer.

    `prepare` is called with each `Changes` in the database thread, for work that needs the database, like rendering.
    """

    def __init__(
        self,
        conversation_id: UUID,
        credential: Credential,
        after: int,
        *,
        run_id: UUID | None = None,
        prepare: Callable[[Changes], None] = lambda changes: None,
    ) -> None:
        self.conversation_id, self.credential, self.cursor = conversation_id, credential, after
        self.run_id, self.prepare = run_id, prepare
        self.heading: Heading | None = None
        self.streams: dict[int, dict[str, str]] = {}  # The text given so far, for each item that is streaming.
        self.pending: deque[Message] = deque(maxlen=BACKLOG)  # Text that has not been given yet.
        self.ended: set[int] = set()  # Items that streamed here. Their last text may come after their end.
        self.timer: asyncio.TimerHandle | None = None
        self.stale = True
        self.announced = 0  # The highest seq that a nudge has named since the last read began.
        self.heard_text = False
        self.woken = asyncio.Event()

    async def follow(self) -> AsyncGenerator[Changes | Text, None]:
        # Listening starts before the first read, so that nothing falls between the two.
        with live.listening(live.group(self.conversation_id), self._hear), Watch.over(self):
            while True:
                self.woken.clear()
                for text in self._take_text():
                    yield text
                if self.stale or (self.heading and self.heading.last_seq < self.announced):
                    yield await self._read()
                else:
                    await self._sleep()

    def look_again(self) -> None:
        self.stale = True
        self.woken.set()

    def _look_in(self, seconds: float) -> None:
        self.timer = self.timer or asyncio.get_running_loop().call_later(seconds, self.look_again)

    def _hear(self, message: Message) -> None:
        if message["type"] == "text":
            self.pending.append(message)
            self.heard_text = True
            self.woken.set()
        elif message.get("more"):
            self._look_in(MORE_SECONDS)
        elif seq := message.get("seq"):
            self.announced = max(self.announced, seq)  # However many come meanwhile, one read answers them.
            self.woken.set()
        else:
            self.look_again()

    async def _sleep(self) -> None:
        if self.pending:  # Text waits behind a gap, which only the database can fill.
            self._look_in(GAP_SECONDS)
        await self.woken.wait()

    def _take_text(self) -> list[Text]:
        texts: list[Text] = []
        for _ in range(len(self.pending)):
            message = self.pending.popleft()
            item, field = message["item"], message["field"]
            if item in self.ended:
                continue
            if item not in self.streams or message["offset"] > len(self.streams[item][field]):
                self.pending.append(message)
                continue
            given = len(self.streams[item][field])
            if new := message["text"][given - message["offset"] :]:
                self.streams[item][field] += new
                if texts and (texts[-1].item, texts[-1].field) == (item, field):
                    texts[-1].text += new
                else:
                    texts.append(Text(item, field, given, new))
        return texts

    async def _read(self) -> Changes:
        if self.timer:
            self.timer.cancel()
        self.stale, self.announced, self.timer = False, 0, None
        heard_of = {message["item"] for message in self.pending}
        changes = await threads.read(self._read_in_thread, heard_of)
        self.cursor, self.heading = changes.seq, changes.heading
        self.stale |= changes.more
        # Text for an item that turned out not to be streaming came late, or has been given with the item.
        self.pending = deque(
            (message for message in self.pending if message["item"] in self.streams or message["item"] not in heard_of),
            maxlen=BACKLOG,
        )
        return changes

    def _read_in_thread(self, heard_of: set[int]) -> Changes:
        changes = read_changes(
            self.conversation_id,
            self.credential,
            self.cursor,
            run_id=self.run_id,
            also=heard_of | set(self.streams),
            first=self.heading is None,
        )
        changes.items = [item for item in changes.items if self._is_news(item)]
        self.prepare(changes)
        return changes

    def _is_news(self, item: Item) -> bool:
        """Note the item's text, and never let it go back behind what has been given."""
        given = self.streams.pop(item.pk, None)
        if given and item.state in (State.STREAMING, State.INTERRUPTED):
            for field in FIELDS:
                setattr(item, field, max(getattr(item, field), given[field], key=len))
        if item.state != State.STREAMING:
            if given:
                self.ended.add(item.pk)
            return item.seq > self.cursor
        self.streams[item.pk] = {field: getattr(item, field) for field in FIELDS}
        return item.seq > self.cursor or self.streams[item.pk] != given


class Watch:
    """Checks on all of a process's followers at once, so that an idle one costs no query of its own."""

    by_loop: dict[asyncio.AbstractEventLoop, "Watch"] = {}

    def __init__(self) -> None:
        self.followers: set[Follower] = set()
        self.task = asyncio.create_task(self._run())

    @staticmethod
    def period() -> float:
        # Embedded, this is the only way to learn what another process has written.
        return 5 if settings.REDIS_URL else 1

    @classmethod
    @contextlib.contextmanager
    def over(cls, follower: Follower) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        watch = cls.by_loop[loop] = cls.by_loop.get(loop) or cls()
        watch.followers.add(follower)
        try:
            yield
        finally:
            watch.followers.remove(follower)
            if not watch.followers:
                cls.by_loop.pop(loop).task.cancel()

    async def _run(self) -> None:
        while True:
            await asyncio.sleep(self.period())
            try:
                for follower in await threads.read(self._behind, list(self.followers)):
                    follower.look_again()
            except DatabaseError as error:
                log.warning("readers not checked", error=type(error).__name__)

    @staticmethod
    def _behind(followers: list[Follower]) -> list[Follower]:
        conversations = Conversation.objects.filter(pk__in={follower.conversation_id for follower in followers})
        headings = {row[0]: row[1:] for row in conversations.values_list("pk", *Heading._fields)}
        valid = credentials.still_valid({follower.credential for follower in followers})
        behind = []
        for follower in followers:
            silent = follower.streams and not follower.heard_text
            follower.heard_text = False
            if silent or follower.credential not in valid or headings.get(follower.conversation_id) != follower.heading:
                behind.append(follower)
        return behind
