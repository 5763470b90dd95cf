import sqlite3
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from assistant.monitoring import readiness, tasks
from config import doctor
from tests.fixtures.queue import Queue
from tests.support.installation import SCALED

DIRECT = {"Host": "10.0.0.5:8000"}


@pytest.mark.parametrize("path", ["/ping", "/health", "/ready"])
def test_a_probe_is_answered_whatever_its_host(client, transactional_db, path):
    assert client.get(path, headers=DIRECT).status_code == 200


def test_metrics_take_any_host_but_still_need_the_token(client, transactional_db, settings):
    settings.DEPUTY_METRICS_TOKEN = "right"
    for token, status in (("right", 200), ("wrong", 401), ("", 401)):
        assert client.get("/metrics", headers=DIRECT | {"Authorization": f"Bearer {token}"}).status_code == status


@pytest.mark.parametrize("path", ["/", "/admin/", "/api/conversations", "/ping/", "/ping%0A", "/metrics/x", "/x/ready"])
def test_every_other_path_keeps_the_host_check(client, transactional_db, path):
    assert client.get(path, headers=DIRECT).status_code == 400


def not_ready(client):
    response = client.get("/ready")
    assert (response.status_code, response.json()["code"]) == (503, "not_ready")
    return response.json()["detail"]


def test_ready_names_the_work_that_no_worker_takes(client, queue, monkeypatch):
    monkeypatch.setattr(readiness, "workers_due_at", 0)
    assert not_ready(client).endswith("for: chats, approved actions, sweeps.")
    assert client.get("/ready?workers=false").status_code == 200
    tasks.heartbeat()
    queue.work()
    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        tasks.heartbeat()
        Queue(["actions"]).work()
        assert not_ready(client).endswith("for: chats.")
        queue.work()
        assert client.get("/ready").status_code == 200


@pytest.mark.skipif(SCALED, reason="about SQLite")
def test_ready_and_doctor_name_a_locked_database(client, transactional_db, monkeypatch):
    monkeypatch.setattr(readiness, "LOCK_SECONDS", 0)
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        assert "locked" in not_ready(client)
        assert "locked" in doctor.check_database(lambda: None).detail


@pytest.mark.skipif(SCALED, reason="about SQLite")
def test_ready_and_doctor_name_a_full_disk(client, transactional_db, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: Path("/dev/full").open("wb"))  # noqa: SIM115
    assert "No space left on device" in not_ready(client)
    finding = doctor.check_database(lambda: None)
    assert (finding.part, finding.state, "No space left" in finding.detail) == ("Data folder", "failed", True)
