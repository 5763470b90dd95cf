"""Database and Celery broker: embedded by default, scaled with DATABASE_URL and REDIS_URL."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from config import environment
from config.settings.core import DEPUTY_DATA_DIR


def _check_url(name: str, parse: Callable[[str], object], host_ends: str) -> None:
    """Such a character in a password ends the host early. The password then shows in errors, as a port or a path."""
    url = environment.text(name)
    without_options = re.sub(r"[?&]\w+=[^&]*", "", url.partition("://")[2])
    try:
        parse(url)
        sound = url.startswith("sqlite:") or not re.search(f"[{host_ends}].*@", without_options)
    except ValueError:
        sound = False
    if not sound:
        raise ImproperlyConfigured(
            f"{name} is malformed. Its port must be a number, and its password percent-encoded: "
            "%2F for /, %3F for ?, %23 for #."
        )


def _database() -> dict[str, Any]:
    database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(DEPUTY_DATA_DIR / "deputy.sqlite3")}
    if database_url := environment.text("DATABASE_URL"):
        if database_url.partition("://")[0] not in ("postgres", "postgresql", "sqlite"):
            raise ImproperlyConfigured("DATABASE_URL must start with postgresql:// or sqlite://.")
        _check_url("DATABASE_URL", environ.Env.db_url_config, "/?")
        database = environ.Env.db_url_config(database_url)
    options: dict[str, Any] = dict(database.get("OPTIONS", {}))
    if "sqlite" in database["ENGINE"]:
        # IMMEDIATE takes the write lock at BEGIN, where SQLite can wait for it instead of failing.
        options |= {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "PRAGMA journal_mode=WAL"}
        database["ENGINE"] = "config.sqlite"
    else:
        pool = {"min_size": 2, "max_size": environment.number("DEPUTY_DATABASE_CONNECTIONS", 8, 2), "timeout": 10}
        # The pauses between tries to connect double until then. Later requests begin afresh, so none grows long.
        pool["reconnect_timeout"] = 5
        # PostgreSQL keeps the plans of statements that come again, which halves its work for a turn.
        options = {"connect_timeout": 5, "server_side_binding": True, "prepare_threshold": 1, **options, "pool": pool}
        database["ENGINE"] = "config.postgresql"
    return {**database, "OPTIONS": options}


DATABASES = {"default": _database()}

REDIS_URL = environment.text("REDIS_URL")
if REDIS_URL and not REDIS_URL.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured("REDIS_URL must start with redis:// or rediss://.")
_check_url("REDIS_URL", lambda url: urlsplit(url).port, "/?#")

# Chats, approved actions and sweeps. A worker has this many threads for each, and for coding tasks.
TASK_QUEUES = ("celery", "actions", "sweeps")
DEPUTY_WORKER_THREADS = environment.number("DEPUTY_WORKER_THREADS", 128)
DEPUTY_STREAMS_PER_PERSON = environment.number("DEPUTY_STREAMS_PER_PERSON", 50)

CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if REDIS_URL:
    CELERY_BROKER_URL = REDIS_URL
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 2, "max_retries": 0}
    CELERY_BROKER_TRANSPORT_OPTIONS["socket_keepalive"] = True
    CELERY_BROKER_TRANSPORT_OPTIONS["ack_emulation"] = False  # Two round trips for each task, for what sweeps do.
else:
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT = "config.file_queue:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"folder": str(DEPUTY_DATA_DIR / "queue")}

# A message only says "look at this row". Sweeps replace lost ones, so Celery need not be reliable.
CELERY_TASK_IGNORE_RESULT = True
CELERY_RESULT_BACKEND_THREAD_SAFE = True  # There is none. Otherwise each request's thread sets up a stand-in for it.
CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1, "interval_start": 0}
CELERY_TASK_ROUTES = ["config.celery.route"]

STORAGES = {
    "default": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {"location": DEPUTY_DATA_DIR / "artifacts", "file_permissions_mode": 0o600},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
