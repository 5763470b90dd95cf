"""The few rows about a person that every model request needs: their groups, memories, budgets and the like.

`sql.SMALL_READS` names them. Inside `together(user)`, the first read gets them all, in one statement.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

from assistant import sql

Rows = list[dict[str, str]]

_together: ContextVar[tuple[Any, Callable[[], dict[str, Rows]]] | None] = ContextVar("small reads", default=None)


def read(name: str, user: Any) -> Rows:
    """The rows of that name, with their values as text, and in no order."""
    shared = _together.get()
    return (shared[1]() if shared and shared[0] == user else _read((name,), user))[name]


def known_empty(name: str, user: Any) -> bool:
    """For a caller that reads more by itself, and so would gain nothing outside `together`."""
    shared = _together.get()
    return bool(shared and shared[0] == user and not shared[1]()[name])


@contextmanager
def together(user: Any) -> Iterator[None]:
    token = _together.set((user, cache(partial(_read, tuple(sql.SMALL_READS), user))))
    try:
        yield
    finally:
        _together.reset(token)


def _read(names: tuple[str, ...], user: Any) -> dict[str, Rows]:
    found: dict[str, Rows] = {name: [] for name in names}
    for name, *values in sql.rows(_statement(names), user=user and user.pk):
        found[name].append(dict(zip(sql.SMALL_READS[name][0], values, strict=False)))
    return found


@cache
def _statement(names: tuple[str, ...]) -> str:
    width, parts = max(len(sql.SMALL_READS[name][0]) for name in names), []
    for name in names:
        columns, source = sql.SMALL_READS[name]
        texts = [f"CAST({column} AS text)" for column in columns] + ["''"] * (width - len(columns))
        parts.append(f"SELECT '{name}', {', '.join(texts)} FROM {source}")
    return " UNION ALL ".join(parts)
