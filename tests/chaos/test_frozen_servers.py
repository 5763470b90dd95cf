"""PostgreSQL and Redis are frozen, not dead: they take connections and say nothing."""

import os
import signal
from contextlib import ExitStack, contextmanager

import psutil
import psycopg
import pytest
import redis
from django.conf import settings
from django.db import Error, connection

from config.postgresql import stalls, watchdog

pytestmark = pytest.mark.scaled


@contextmanager
def frozen(*pids):
    with ExitStack() as thaw:
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
            thaw.callback(os.kill, pid, signal.SIGCONT)
        yield


def test_a_statement_is_given_up_if_postgresql_is_frozen_and_not_if_it_is_slow(db, monkeypatch):
    monkeypatch.setattr(watchdog, "SUSPECT_SECONDS", 0)
    monkeypatch.setattr(watchdog, "PROBE_SECONDS", 2)
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid(), pg_sleep(1.5)")
        backend = psutil.Process(cursor.fetchone()[0])
        with frozen(backend.pid, backend.ppid()), pytest.raises(Error):
            cursor.execute("SELECT 1")
    connection.close()


def test_a_server_that_stands_still_in_a_transaction_loses_its_locks(db, monkeypatch, settings):
    settings.DEPUTY_LEASE_SECONDS = 1
    monkeypatch.setattr(stalls, "LEAST_SECONDS", 1)
    connection.ensure_connection()
    stalls.limit(connection)
    url = f"{os.environ['DATABASE_URL'].rpartition('/')[0]}/{connection.settings_dict['NAME']}"
    connection.cursor().execute("BEGIN; LOCK TABLE chat_run")
    with psycopg.connect(url, options="-c lock_timeout=30s") as other:
        other.execute("LOCK TABLE chat_run")
    with pytest.raises(Error):
        connection.cursor().execute("COMMIT")
    connection.close()


def test_ready_names_a_frozen_redis(client, db):
    with redis.Redis.from_url(settings.REDIS_URL) as server, frozen(server.info()["process_id"]):
        response = client.get("/ready")
    assert (response.status_code, response.json()["detail"]) == (503, "No answer from the broker.")
