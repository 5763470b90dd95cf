import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

WRITES = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")

_writing = threading.Lock()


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
        try:
            super().close()
        finally:
            self.end_turn()
