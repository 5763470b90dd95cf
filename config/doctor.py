"""The checks of the installation itself."""

import stat
from collections.abc import Callable, Iterator
from datetime import timedelta
from urllib.parse import urlsplit

import redis
from django.conf import settings
from django.db import Error, connection
from django.utils import timezone

from approvals.base import addresses
from approvals.base.checkup import Finding
from approvals.base.errors import Problem
from assistant.chat.models import Run
from assistant.monitoring import readiness


def check_database(require_schema: Callable[[], None]) -> Finding:
    if connection.vendor == "sqlite" and (trouble := readiness.data_folder()):
        return _unwritable(trouble)
    if trouble := readiness.sqlite_lock():
        fix = f"Check {connection.settings_dict['NAME']}, and close any other program that has it open."
        return Finding("Database", "failed", trouble, fix)
    try:
        require_schema()
    except Problem:
        return Finding("Database", "failed", "Its tables are out of date.", "Run `deputy migrate`.")
    except Error as error:
        fix = "Check DATABASE_URL, and that the server is running."
        return Finding("Database", "failed", f"It cannot be reached: {str(error).splitlines()[0]}", fix)
    return Finding("Database", "ok", f"{connection.display_name}, up to date.")


def check() -> Iterator[Finding]:
    yield _data_folder()
    yield _address()
    yield _broker()
    if settings.REDIS_URL:  # Embedded, silence only means that the server is stopped.
        yield _scheduler()
    overdue = Run.objects.filter(due_at__lt=timezone.now() - timedelta(seconds=30)).count()
    if overdue:
        fix = "Start `deputy serve`; or, scaled, `deputy worker`."
        yield Finding("Workers", "failed", f"{overdue} runs wait for a worker that does not come.", fix)


def _data_folder() -> Finding:
    folder = settings.DEPUTY_DATA_DIR
    if trouble := readiness.data_folder():
        return _unwritable(trouble)
    if stat.S_IMODE(folder.stat().st_mode) & 0o077:
        return Finding("Data folder", "warning", f"Other users can enter {folder}.", f"Run `chmod 700 {folder}`.")
    return Finding("Data folder", "ok", str(folder))


def _unwritable(trouble: str) -> Finding:
    fix = f"If the disk is full, free some space. Else check the permissions of {settings.DEPUTY_DATA_DIR}."
    return Finding("Data folder", "failed", trouble, fix)


def _address() -> Finding:
    url = settings.DEPUTY_BASE_URL
    if url.startswith("http://") and not addresses.is_loopback(urlsplit(url).hostname or ""):
        fix = "Put Deputy behind TLS, and set DEPUTY_BASE_URL to the https address."
        return Finding("Address", "warning", f"{url} sends sessions over the network unencrypted.", fix)
    return Finding("Address", "ok", url)


def _broker() -> Finding:
    if not settings.REDIS_URL:
        return Finding("Queue", "ok", "Embedded, in the data folder.")
    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_connect_timeout=3, socket_timeout=3) as client:
            client.ping()
    except redis.RedisError as error:
        return Finding("Queue", "failed", f"Redis: {error}", "Check REDIS_URL, and that Redis is running.")
    return Finding("Queue", "ok", "Redis answers.")


def _scheduler() -> Finding:
    if trouble := readiness.silent_queues():
        fix = "Start `deputy worker`, and give it 15 seconds. If one is running, it is stuck or full: start another."
        return Finding("Scheduler", "failed", trouble, fix)
    return Finding("Scheduler", "ok", "Sweeps are running, and workers take chats and approved actions.")
