"""The worker's rooms and the scheduler, on the real broker."""

import os
import threading
import uuid
from pathlib import Path
from queue import SimpleQueue

import pytest
import redis
from django.conf import settings

from approvals import tasks
from approvals.base.queue import stopping
from config import scheduler
from config.celery import app
from config.worker import Room
from tests.fixtures.queue import Queue

pytestmark = pytest.mark.scaled
started, go_on = SimpleQueue(), threading.Event()


@app.task
def hang(label):
    started.put(label)
    go_on.wait(60)


@app.task
def note(label):
    started.put(label)


@app.task
def fail():
    raise ValueError("broken")


@pytest.fixture
def room(db):
    """Opens a room on a queue of its own, and gives the queue's name."""
    rooms = {}

    def open_room(threads, queue=None):
        room = Room(queue or uuid.uuid4().hex, threads)
        rooms[room] = threading.Thread(target=room.serve, daemon=True)
        rooms[room].start()
        return room.queue

    go_on.clear()
    yield open_room
    stopping.set()
    go_on.set()
    for room, reader in rooms.items():
        note.apply_async(["after the stop"], queue=room.queue)
        reader.join()
        room.pool.shutdown()
    stopping.clear()
    while not started.empty():
        assert started.get() != "after the stop"


def next_started():
    return started.get(timeout=30)


def test_a_full_room_leaves_its_messages_in_the_queue_and_delays_no_other(room):
    chats, actions = room(2), room(2)
    for label in "abc":
        hang.apply_async([label], queue=chats)
    assert {next_started(), next_started()} == {"a", "b"}
    note.apply_async(["approved"], queue=actions)
    assert next_started() == "approved"
    assert [arguments for _, arguments in Queue([chats]).take()] == [["c"]]


def test_a_room_goes_on_after_a_failed_an_unknown_and_an_expired_task(room, caplog):
    queue = uuid.uuid4().hex
    fail.apply_async(queue=queue)
    app.send_task("no.such.task", queue=queue)
    note.apply_async(["late"], queue=queue, expires=0.001)
    note.apply_async(["next"], queue=queue)
    room(1, queue)
    assert next_started() == "next"
    assert "task failed" in caplog.text
    assert "no.such.task" in caplog.text


def test_a_sweep_that_hangs_takes_one_thread(room, monkeypatch):
    monkeypatch.setattr(hang, "every", 2, raising=False)
    queue = room(2)
    for label in ("first", "second"):
        hang.apply_async([label], queue=queue)
    assert next_started() == "first"
    note.apply_async(["another"], queue=queue)
    assert next_started() == "another"


def test_sweeps_have_a_queue_of_their_own_and_many_schedulers_queue_each_once(queue):
    shared = redis.Redis.from_url(settings.REDIS_URL) if settings.REDIS_URL else None
    for _ in range(3 if shared else 1):
        scheduler.queue_once(tasks.sweep_leavers, shared)
    assert [task.name for task, _ in Queue(["sweeps"]).take()] == [tasks.sweep_leavers.name]


def test_a_message_that_cannot_be_written_leaves_no_file(monkeypatch, tmp_path):
    def fill_the_disk(path, text):
        path.touch()
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    options = {"transport": "config.file_queue:Transport", "transport_options": {"folder": tmp_path}}
    with app.connection_for_write("filesystem://", **options) as broker, pytest.raises(OSError, match="No space"):
        broker.SimpleQueue("celery").put("hello")
    assert not list(tmp_path.iterdir())
