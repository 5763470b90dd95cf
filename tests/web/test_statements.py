"""What a plain turn costs the database, from the posted message to the last frame on the page's socket."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from channels.routing import URLRouter
from channels.testing import WebsocketCommunicator
from django.db.backends.utils import CursorWrapper

from assistant.abilities.coding import tools as coding_tools
from assistant.abilities.memory.models import Memory
from assistant.demo.model import Say
from assistant.web import following
from assistant.web.urls import websocket_urlpatterns
from tests.fixtures.queue import in_thread

TIMED = ("leases", "storing drafts")  # These threads work once a second, for all of a process's runs together.


@pytest.fixture
def statements(monkeypatch, settings):
    """Of every thread. SQLite's BEGIN is left out: PostgreSQL's, and every COMMIT, pass no cursor."""
    settings.REDIS_URL = ""  # The reader is in this process, which relays nothing from Redis.
    seen, execute = [], CursorWrapper.execute

    def note(cursor, sql, params=None):
        if not sql.startswith("BEGIN") and threading.current_thread().name not in TIMED:
            seen.append(sql)
        return execute(cursor, sql, params)

    monkeypatch.setattr(CursorWrapper, "execute", note)
    # So that a slow machine adds none of the reads by which a reader makes up for silence.
    monkeypatch.setattr(following.Watch, "period", lambda self: 600)
    monkeypatch.setattr(following, "MORE_SECONDS", 600)
    monkeypatch.setattr(following, "GAP_SECONDS", 600)
    # A process asks whether coding tasks can run once in this many seconds, and not in each turn.
    monkeypatch.setattr(coding_tools, "READY_SECONDS", 10**9)
    return seen


@pytest.mark.scaled
def test_a_plain_turn_takes_24_statements_and_16_before_its_first_word(chat, client, add_rule, wiki_server, statements):
    add_rule("github_*", "deny")
    Memory.objects.create(user=chat.user, text="Likes short answers")
    chat.say("Hello", Say("Hi"))
    chat.model.script(Say("One two", hold=(go_on := threading.Event())))
    client.force_login(chat.user)
    body = {"message": "Again", "conversation_id": str(chat.conversation.pk), "client_message_id": "2", "wait": False}
    cookie = f"sessionid={client.cookies['sessionid'].value}".encode()
    headers = [(b"cookie", cookie), (b"host", b"127.0.0.1"), (b"origin", b"http://127.0.0.1")]

    def post_and_work():
        assert client.post("/invocations", body, content_type="application/json").status_code == 200
        chat.queue.work()

    async def follow():
        async def until(wanted):
            while not wanted(await socket.receive_json_from(60)):
                pass

        socket = WebsocketCommunicator(
            URLRouter(websocket_urlpatterns), f"/ws/conversations/{chat.conversation.pk}/", headers
        )
        await socket.connect(60)
        await until(lambda frame: frame["type"] == "state")
        statements.clear()
        work = asyncio.create_task(asyncio.to_thread(in_thread, post_and_work))
        try:
            await until(lambda frame: frame["type"] == "text")
            before = list(statements)
        finally:
            go_on.set()
        await until(lambda frame: frame["type"] == "state" and frame["run"]["status"] == "completed")
        await work
        with suppress(asyncio.CancelledError):
            await socket.disconnect()
        return before, list(statements)

    with ThreadPoolExecutor(1) as pool:  # Playwright may have an event loop running in this thread.
        before, whole = pool.submit(asyncio.run, follow()).result()

    assert "Likes short answers" in chat.requests[-1]["messages"][0]["content"]
    listing = "\n".join(sql[:150] for sql in whole)
    assert 0 < len(before) <= 16, listing
    assert len(before) < len(whole) <= 24, listing
