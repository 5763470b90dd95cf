"""Rows as JSON lines, exactly.

Django's own dumpdata cuts times to milliseconds, which breaks the audit chain, and its bulk_create sets
`auto_now_add` times anew.
"""

import base64
import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from decimal import Decimal
from typing import IO, Any
from uuid import UUID

from django.apps import apps
from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import connection, models
from django.utils.duration import duration_iso_string

from approvals.base import phrases

Table = type[models.Model]
BATCH = 500


def everything(registry: Apps = apps) -> dict[str, Table]:
    found = registry.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in found if model._meta.managed and not model._meta.proxy}


@contextmanager
def snapshot() -> Iterator[None]:
    """Read everything as of one moment, holding no writer up. On SQLite, `atomic` would take the write lock."""
    begin = "BEGIN DEFERRED" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    with connection.cursor() as cursor:
        cursor.execute(begin)
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def write(table: Table, file: IO[bytes]) -> int:
    columns = [field.attname for field in table._meta.concrete_fields]
    file.write(_line(columns))
    count = 0
    for row in table._base_manager.order_by("pk").values_list(*columns).iterator(_batch(table)):
        file.write(_line([phrases.to_json(value) for value in row]))
        count += 1
    return count


def empty() -> None:
    """Remove what `migrate` has put in, such as permissions: the backup's own have other ids."""
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(everything())))


def read(table: Table, file: IO[bytes]) -> int:
    by_name = {field.attname: field for field in table._meta.concrete_fields}
    fields = [by_name[name] for name in json.loads(file.readline())]
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    insert = f"INSERT INTO {quote(table._meta.db_table)} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    count = 0
    with connection.cursor() as cursor:
        while rows := [_values(fields, line) for line in itertools.islice(file, _batch(table))]:
            cursor.executemany(insert, rows)
            count += len(rows)
        for statement in connection.ops.sequence_reset_sql(no_style(), [table]):
            cursor.execute(statement)
    return count


def _batch(table: Table) -> int:
    """A row that holds a file may have 20 MB."""
    return 2 if any(field.get_internal_type() == "BinaryField" for field in table._meta.concrete_fields) else BATCH


def _values(fields: list[Any], line: bytes) -> list[Any]:
    pairs = zip(fields, json.loads(line), strict=True)
    return [field.get_db_prep_save(field.to_python(value), connection) for field, value in pairs]


def _line(values: Any) -> bytes:
    return json.dumps(values, default=_plain, separators=(",", ":")).encode() + b"\n"


def _plain(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return duration_iso_string(value)
    if isinstance(value, UUID | Decimal):
        return str(value)
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    raise TypeError(f"A backup cannot hold a {type(value).__name__}.")
