"""Several small reads for one person, in one SQL statement. Every model request needs them all.

A function from a person to a queryset is declared with `@small_read(*columns)`. It then gives those columns of its
rows, as text and in no order. Inside `together(user)`, the first call reads for all such functions.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

from django.db.models import QuerySet, TextField, Value
from django.db.models.functions import Cast

Query = Callable[[Any], QuerySet[Any]]
Rows = list[dict[str, str]]

_declared: list[tuple[Query, tuple[str, ...]]] = []
_together: ContextVar[tuple[Any, Callable[[], list[Rows]]] | None] = ContextVar("small reads", default=None)


def small_read(*columns: str) -> Callable[[Query], Callable[[Any], Rows]]:
    def declare(query: Query) -> Callable[[Any], Rows]:
        number = len(_declared)
        _declared.append((query, columns))

        def read(user: Any) -> Rows:
            shared = _together.get()
            # A module that was imported after the shared read is not in it.
            if shared and shared[0] == user and number < len(results := shared[1]()):
                return results[number]
            return _read([(query, columns)], user)[0]

        return read

    return declare


@contextmanager
def together(user: Any) -> Iterator[None]:
    token = _together.set((user, cache(partial(_read, _declared, user))))
    try:
        yield
    finally:
        _together.reset(token)


def _read(reads: list[tuple[Query, tuple[str, ...]]], user: Any) -> list[Rows]:
    width, parts = max(len(columns) for _, columns in reads), []
    for number, (query, columns) in enumerate(reads):
        texts = [Cast(name, TextField()) for name in columns]
        padding = [Value("", TextField())] * (width - len(columns))
        parts.append(query(user).order_by().values_list(Value(number), *texts, *padding))
    results: list[Rows] = [[] for _ in reads]
    for number, *values in parts[0].union(*parts[1:], all=True) if parts[1:] else parts[0]:
        results[number].append(dict(zip(reads[number][1], values, strict=False)))
    return results
