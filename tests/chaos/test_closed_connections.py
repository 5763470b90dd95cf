"""PostgreSQL closes connections under a running Deputy, as an idle time-out or a failover does."""

import json
import os
import signal
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psycopg
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect as open_socket

from assistant.agent import tasks
from assistant.agent.actions import send_message
from assistant.chat.actions import create_conversation
from assistant.chat.models import Run, RunStatus
from assistant.demo.model import Calls, Say
from assistant.identity import keys
from tests.support.calls import mail
from tests.support.services import wait_until

pytestmark = pytest.mark.scaled

EACH = 8  # A whole pool.
OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'"


@pytest.fixture
def close_idle_connections(site, alice, client_of):
    def close_idle_connections():
        url, api = site.environment["DATABASE_URL"], client_of(alice)
        with psycopg.connect(url, autocommit=True) as database, ThreadPoolExecutor(EACH) as pool:
            since = database.execute("SELECT now()").fetchone()

            def count(condition, *values):
                return database.execute(f"SELECT count(*) {OTHERS} AND {condition}", values).fetchone()[0]

            # Behind a lock, the web server and the worker each have to open that many.
            with psycopg.connect(url) as blocker:
                blocker.execute("LOCK TABLE chat_run")
                asked = [pool.submit(api.get, f"/api/runs/{uuid.uuid4()}") for _ in range(EACH)]
                for _ in range(EACH):
                    tasks.advance.delay(str(uuid.uuid4()))
                wait_until(lambda: count("wait_event_type = 'Lock'") >= 2 * EACH)
            assert {future.result().status_code for future in asked} == {404}
            # A connection also counts as idle between preparing a statement and running it.
            wait_until(lambda: count("(state <> 'idle' OR state_change > now() - interval '0.5 s')") == 1)
            # This test's own connection has been idle for longer, and is spared.
            used = f"{OTHERS} AND state = 'idle' AND state_change > %s"
            assert len(database.execute(f"SELECT pg_terminate_backend(pid) {used}", since).fetchall()) >= 2 * EACH

    return close_idle_connections


@contextmanager
def closing_whoever_touches(site, table):
    """The first connection to use the table within the block, or after it, is closed in mid-query."""
    url = site.environment["DATABASE_URL"]
    with psycopg.connect(url) as blocker, psycopg.connect(url, autocommit=True) as database:
        blocker.execute(f"LOCK TABLE {table}")
        yield
        terminate = f"SELECT pg_terminate_backend(pid, 10000) {OTHERS} AND wait_event_type = 'Lock'"
        wait_until(lambda: database.execute(terminate).fetchall())


def socket_of(site, user, conversation):
    url = f"{site.url.replace('http', 'ws')}/ws/conversations/{conversation.pk}/"
    headers = {"Authorization": f"Bearer {keys.create(user, ['chat'])[1]}"}
    return open_socket(url, additional_headers=headers, proxy=None, open_timeout=60)


def test_the_next_request_works(close_idle_connections, alice, client_of):
    api = client_of(alice)
    close_idle_connections()
    assert api.get("/api/conversations").status_code == 200


def test_the_next_request_works_though_the_goodbye_comes_late(site, alice, client_of):
    """On a busy server, a connection that has been told to close looks open until its process gets a turn."""
    api = client_of(alice)
    with psycopg.connect(site.environment["DATABASE_URL"], autocommit=True) as database, ThreadPoolExecutor(1) as pool:
        since = database.execute("SELECT now()").fetchone()
        assert {api.get("/api/conversations").status_code for _ in range(EACH)} == {200}
        used = database.execute(f"SELECT pid {OTHERS} AND state = 'idle' AND state_change > %s", since).fetchall()
        assert used
        with ExitStack() as paused:
            for (pid,) in used:
                os.kill(pid, signal.SIGSTOP)
                paused.callback(os.kill, pid, signal.SIGCONT)
                database.execute("SELECT pg_terminate_backend(%s)", [pid])
            asked = pool.submit(api.get, "/api/conversations")
            time.sleep(0.5)  # For the request to take one of them.
        assert asked.result().status_code == 200


def test_the_next_task_works(close_idle_connections, alice, practice):
    """A sweep would make up for a task that failed, but `site` finds its traceback."""
    practice.model.script(Say("Still here."))
    close_idle_connections()
    run = send_message(alice, "Hello")
    wait_until(Run.objects.filter(pk=run.pk, status=RunStatus.COMPLETED).exists, 30)


def test_an_open_socket_stays_open_and_gets_the_next_answer(close_idle_connections, site, alice, practice):
    practice.model.script(Say("Still here."))
    conversation = create_conversation(alice)
    with socket_of(site, alice, conversation) as socket:
        assert json.loads(socket.recv(30))["type"] == "state"
        close_idle_connections()
        send_message(alice, "Hello", conversation)
        frames = (json.loads(socket.recv(30)) for _ in range(100))
        assert any(frame["type"] == "item" and frame["item"]["text"] == "Still here." for frame in frames)


def test_a_socket_that_opens_while_the_database_fails_is_told_to_come_back(site, alice):
    conversation = create_conversation(alice)
    with ThreadPoolExecutor(1) as pool, closing_whoever_touches(site, "chat_conversation"):
        opening = pool.submit(socket_of, site, alice, conversation)
    with opening.result() as socket, pytest.raises(ConnectionClosed) as closed:
        socket.recv(30)
    assert closed.value.rcvd.code == 4503


def test_an_outcome_is_kept_until_the_database_takes_it(site, alice, client_of, connect, practice):
    connect(alice, "microsoft")
    api, answer = client_of(alice), threading.Event()
    practice.model.script(Calls(mail()), Say("Sent."))
    practice.graph.fail("POST", "*/sendMail", hold=answer)
    card = f"/api/approvals/{api.post('/invocations', json={'message': 'Mail Ann'}).json()['approvals'][0]['id']}"
    api.post(f"{card}/decision", json={"decision": "approve", "digest": api.get(card).json()["digest"]})
    wait_until(lambda: practice.graph.received("POST", "*/sendMail"))

    with closing_whoever_touches(site, "chat_conversation"):
        answer.set()

    wait_until(Run.objects.filter(status=RunStatus.COMPLETED).exists, 30)
    assert (api.get(card).json()["outcome"], len(practice.graph.sent)) == ("succeeded", 1)
