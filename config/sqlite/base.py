import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

WRITES = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")

MOST_IDLE = 8

_writing = threading.Lock()
_idle: deque[sqlite3.Connection] | None = None


def keep_connections() -> None:
    """From now on, reuse this process's connections, as a new one must first read the whole schema.

    Only a server does: a command, such as a restore, may put another file in the database's place.
    """
    global _idle
    _idle = deque()


class DatabaseWrapper(base.DatabaseWrapper):
    """The threads of this process queue for their turn to write.

    SQLite has no queue: a writer that finds the database locked sleeps, for longer each time, and tries again. In a
    burst, newcomers overtake those that have waited longest, until those give up. Other processes still wait that way.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.has_turn = False
        self.for_good = ExitStack()
        self.for_good.enter_context(self.execute_wrapper(self.execute_in_turn))

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if _idle is not None:
            with suppress(IndexError):
                return _idle.pop()
        return super().get_new_connection(conn_params)

    def execute_in_turn(self, execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        if not self.has_turn and sql.lstrip().startswith(WRITES):
            if not _writing.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
                raise OperationalError("database is locked")
            self.has_turn = True
        try:
            return execute(sql, *arguments)
        finally:
            self.end_turn()

    def end_turn(self) -> None:
        """Unless a transaction is still open."""
        if self.has_turn and (
            self.connection is None or self.closed_in_transaction or not self.connection.in_transaction
        ):
            self.has_turn = False
            _writing.release()

    def commit(self) -> None:
        try:
            super().commit()
        finally:
            self.end_turn()

    def rollback(self) -> None:
        try:
            super().rollback()
        finally:
            self.end_turn()

    def close(self) -> None:
        sound = self.connection and not (self.in_atomic_block or self.connection.in_transaction or self.errors_occurred)
        if sound and _idle is not None and len(_idle) < MOST_IDLE:
            _idle.append(self.connection)
            self.connection = None
        try:
            super().close()
        finally:
            self.end_turn()
