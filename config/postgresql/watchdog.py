"""Giving up on a PostgreSQL that is frozen, not dead.

Its host still acknowledges what is sent, so no time-out of TCP's or libpq's ends the wait, and `statement_timeout` is
kept by the server itself. A slow statement is told from a frozen server by whether a new connection is answered.
"""

import contextlib
import os
import socket
import threading
import time
from weakref import WeakKeyDictionary

import psycopg
import structlog
from psycopg.pq import TransactionStatus

from approvals.base import threads

log = structlog.get_logger(__name__)

SUSPECT_SECONDS = 2
PROBE_SECONDS = 5

_taken_at: WeakKeyDictionary[psycopg.Connection, float] = WeakKeyDictionary()
_lock = threading.Lock()


def watch(connection: psycopg.Connection) -> None:
    """Call this whenever a connection is taken from the pool."""
    with _lock:
        _taken_at[connection] = time.monotonic()
    threads.repeat("watching PostgreSQL", _look, lambda: 1)


def _look() -> None:
    with _lock:
        taken = list(_taken_at.items())
    suspects = (connection for connection, at in taken if at < time.monotonic() - SUSPECT_SECONDS)
    waiting = next((each for each in suspects if each.info.transaction_status == TransactionStatus.ACTIVE), None)
    if waiting and _is_frozen(waiting):
        log.error("PostgreSQL does not answer; its connections are given up")
        with _lock:  # Or a thread that the first cut sets free could take a connection that is about to be cut.
            for connection in list(_taken_at):
                _cut(connection)


def _is_frozen(like: psycopg.Connection) -> bool:
    try:
        psycopg.connect(like.info.dsn, password=like.info.password, connect_timeout=PROBE_SECONDS).close()
    except psycopg.Error as error:
        return isinstance(error, psycopg.errors.ConnectionTimeout)  # A refusal is an answer.
    return False


def _cut(connection: psycopg.Connection) -> None:
    """Whichever thread waits on it gets an OperationalError. Closing it under that thread would not be safe."""
    with contextlib.suppress(psycopg.Error, OSError), socket.socket(fileno=os.dup(connection.fileno())) as line:
        line.shutdown(socket.SHUT_RDWR)
