"""What keeps Deputy from working, for `/ready` and `deputy doctor`. Each check gives a sentence, or nothing."""

import math
import sqlite3
import tempfile
import time
from contextlib import closing

import structlog
from celery import current_app
from django.conf import settings
from django.db import Error, connection
from kombu.exceptions import KombuError
from redis import RedisError

from assistant.monitoring import state

log = structlog.get_logger(__name__)

LOCK_SECONDS = 5
SILENT_SECONDS = 30
WORK = {"celery": "chats", "actions": "approved actions", "sweeps": "sweeps"}

workers_due_at = math.inf


def expect_workers() -> None:
    """Call this when a server starts. Workers are given time to start beside it."""
    global workers_due_at
    workers_due_at = time.time() + SILENT_SECONDS


def troubles(*, workers: bool) -> list[str]:
    embedded = connection.vendor == "sqlite" or not settings.REDIS_URL  # Else only artifacts are in the data folder.
    # Each of these would make the next one fail too, under a wrong name.
    storage = (embedded and data_folder()) or sqlite_lock() or database()
    if found := [trouble for trouble in (storage, broker()) if trouble]:
        return found
    return [trouble] if workers and time.time() > workers_due_at and (trouble := silent_queues()) else []


def data_folder() -> str:
    try:
        with tempfile.TemporaryFile(dir=settings.DEPUTY_DATA_DIR) as file:
            file.write(bytes(64 * 1024))
    except OSError as error:
        return f"The disk of the data folder cannot be written to: {error.strerror}."
    return ""


def sqlite_lock() -> str:
    if connection.vendor != "sqlite":
        return ""
    try:
        # A connection of its own, as Django's waits for 30 seconds.
        with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=LOCK_SECONDS)) as probe:
            probe.execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return f"The SQLite database has been locked for {LOCK_SECONDS} seconds."
        return f"The SQLite database cannot be written to: {error}."
    return ""


def database() -> str:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM django_migrations LIMIT 1")
    except Error as error:
        log.warning("not ready", part="database", error=type(error).__name__)
        return "No answer from the database."
    return ""


def broker() -> str:
    try:
        with current_app.connection_for_write() as queues:
            queues.ensure_connection(max_retries=0)
            queues.default_channel.queue_declare("celery")
    except (KombuError, RedisError, OSError) as error:
        log.warning("not ready", part="broker", error=type(error).__name__)
        return "No answer from the broker."
    return ""


def silent_queues() -> str:
    """Whether its workers are absent, frozen or all busy, a queue's heartbeat is not run."""
    beats = state.last_beats()
    silent = [WORK[queue] for queue in settings.TASK_QUEUES if time.time() - beats.get(queue, 0) > SILENT_SECONDS]
    return f"For over {SILENT_SECONDS} seconds, no worker has been free for: {', '.join(silent)}." if silent else ""
