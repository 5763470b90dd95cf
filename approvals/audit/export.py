"""The log, or other rows, as CSV or JSON Lines, a batch at a time."""

import csv
import io
import itertools
import json
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone

from approvals.audit import chain
from approvals.audit.models import Entry
from approvals.base.text import for_terminal

CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}


def chunks(batches: Iterable[list[Entry]], format: str) -> Iterator[str]:
    return table(list(_row(Entry(at=timezone.now()))), (map(_row, batch) for batch in batches), format)


def table(columns: list[str], batches: Iterable[Iterable[dict[str, Any]]], format: str) -> Iterator[str]:
    if format == "csv":
        yield _csv([columns])
    for rows in batches:
        if format == "csv":
            yield _csv([_cell(row[name]) for name in columns] for row in rows)
        else:
            yield "".join(json.dumps(row) + "\n" for row in rows)


def download(request: HttpRequest, name: str, parts: Iterator[str], format: str) -> StreamingHttpResponse:
    marker = ["\ufeff"] if format == "csv" else []  # Without it, Excel does not read the file as UTF-8.
    parts = itertools.chain(marker, parts)
    return StreamingHttpResponse(
        _one_by_one(parts) if isinstance(request, ASGIRequest) else parts,
        content_type=CONTENT_TYPES[format],
        headers={"Content-Disposition": f'attachment; filename="deputy-{name}-{timezone.localdate()}.{format}"'},
    )


async def _one_by_one(parts: Iterator[str]) -> AsyncIterator[str]:
    """Under ASGI, Django would read a plain iterator to its end before sending anything."""
    while (part := await sync_to_async(lambda: next(parts, None))()) is not None:
        yield part


def _row(entry: Entry) -> dict[str, Any]:
    return {**chain.content(entry), "mac": entry.mac}


def _csv(rows: Iterable[list[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def _cell(value: Any) -> str:
    if isinstance(value, list):
        value = " ".join(value)
    elif isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False, sort_keys=True)
    text = "" if value is None else for_terminal(str(value))
    # A spreadsheet would run such a cell as a formula; the apostrophe makes it text.
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) or text.startswith(("\t", "\n")) else text
