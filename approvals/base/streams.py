"""The limit on one person's open streams in this process: sockets, event streams and requests that wait for a run."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

from django.conf import settings
from django.db import connection
from django.http import StreamingHttpResponse
from django.utils.translation import gettext as _

from approvals.base.errors import TooMany

OPENING_SECONDS = 30

_places: defaultdict[int, dict["Place", float]] = defaultdict(dict)  # By person, each with the time when it lapses.
_lock = threading.Lock()


class TooManyStreams(TooMany):
    code = "too_many_streams"


class Place:
    """Taken when it is made, and held for as long as a `with` block lasts.

    One that is not entered lapses, as a client may go away before its stream begins.
    """

    def __init__(self, user_id: int) -> None:
        now, limit = time.monotonic(), settings.DEPUTY_STREAMS_PER_PERSON
        with _lock:
            self.places = _places[user_id]
            for lapsed in [place for place, until in self.places.items() if until < now]:
                del self.places[lapsed]
            if len(self.places) >= limit:
                refusal = _("You have as many sockets and event streams open as one person may (%(limit)d). Close one.")
                raise TooManyStreams(refusal % {"limit": limit})
            self.places[self] = now + OPENING_SECONDS

    def __enter__(self) -> None:
        with _lock:
            self.places[self] = math.inf

    def __exit__(self, *error: object) -> None:
        self.leave()

    def leave(self) -> None:
        with _lock:
            self.places.pop(self, None)


def event_stream(place: Place, events: AsyncGenerator[str, None]) -> StreamingHttpResponse:
    async def held() -> AsyncIterator[str]:
        with place:
            async with aclosing(events):
                async for event in events:
                    yield event

    connection.close()  # Django would keep the request's until the stream ends.
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(held(), content_type="text/event-stream", headers=headers)
