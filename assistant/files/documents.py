"""A program that reads a PDF or an Office file from standard input, and prints {"text"} or {"fault"}.

It imports nothing of Deputy's. Its arguments are the most characters to give, and the most seconds to take.
"""

import io
import json
import resource
import sys
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from typing import Any

MEMORY = 1024 * 2**20


class Fault(Exception):
    pass


def lines_of(data: bytes) -> Iterator[str]:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Fault("encrypted" if "EncryptedPackage".encode("utf-16-le") in data else "old")
    if not data.startswith(b"PK"):
        return pdf(io.BytesIO(data))
    folders = {name.partition("/")[0] for name in zipfile.ZipFile(io.BytesIO(data)).namelist()}
    for folder, read in (("word", word), ("xl", excel), ("ppt", powerpoint)):
        if folder in folders:
            return read(io.BytesIO(data))
    raise Fault("other")


def pdf(file: io.BytesIO) -> Iterator[str]:
    import pypdf

    reader, found = pypdf.PdfReader(file), False
    if reader.is_encrypted and not reader.decrypt(""):  # One that only forbids changes opens with no password.
        raise Fault("encrypted")
    for number, page in enumerate(reader.pages, 1):
        text = page.extract_text().strip()
        found = found or bool(text)
        yield f"[Page {number}]\n{text}" if text else f"[Page {number} has no text. It may be a scan.]"
    if not found:
        raise Fault("scanned")


def word(file: io.BytesIO) -> Iterator[str]:
    import docx

    document = docx.Document(file)
    yield from _blocks(document)
    margins = (
        line for section in document.sections for part in (section.header, section.footer) for line in _blocks(part)
    )
    yield from (f"[Header or footer] {line}" for line in dict.fromkeys(margins))
    yield from (f"[Comment by {comment.author}] {comment.text}" for comment in document.comments)


def _blocks(container: Any) -> Iterator[str]:
    from docx.table import Table

    for block in container.iter_inner_content():
        if isinstance(block, Table):
            yield from (_row(" ".join(_blocks(cell)) for cell in row.cells) for row in block.rows)
        elif block.text.strip():
            yield block.text


def excel(file: io.BytesIO) -> Iterator[str]:
    import openpyxl

    values, formulas = (openpyxl.load_workbook(file, read_only=True, data_only=only) for only in (True, False))
    for sheet, written in zip(values.worksheets, formulas.worksheets, strict=True):
        yield f"[Sheet {sheet.title}]"
        sheet.reset_dimensions()  # Many programs write a wrong size.
        written.reset_dimensions()
        for row, as_written in zip(sheet.values, written.values, strict=True):
            # A formula that no spreadsheet has worked out has no value.
            cells = [_cell(formula if value is None else value) for value, formula in zip(row, as_written, strict=True)]
            if any(cells):
                yield _row(cells)


def _cell(value: Any) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value)


def powerpoint(file: io.BytesIO) -> Iterator[str]:
    import pptx

    for number, slide in enumerate(pptx.Presentation(file).slides, 1):
        yield f"[Slide {number}]"
        yield from _shapes(slide.shapes)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text.strip():
            yield f"[Notes] {notes.text}"


def _shapes(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield from (_row(cell.text for cell in row.cells) for row in shape.table.rows)
        elif shape.has_text_frame and shape.text_frame.text.strip():
            yield shape.text_frame.text.replace("\v", "\n")


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(' '.join(cell.split()) for cell in cells)} |"


def main(longest: int, seconds: int) -> dict[str, str]:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    sys.modules["numpy"] = None  # type: ignore[assignment]  # openpyxl would load it if it is there, with its threads.
    text = io.StringIO()
    try:
        for line in lines_of(sys.stdin.buffer.read()):
            text.write(f"{line[: longest + 1]}\n")
            if text.tell() > longest + 1:
                break
    except Fault as fault:
        return {"fault": str(fault)}
    except MemoryError:
        return {"fault": "heavy"}
    except Exception:  # Each parser has its own many ways to say so.
        return {"fault": "damaged"}
    return {"text": text.getvalue()}


if __name__ == "__main__":
    print(json.dumps(main(*map(int, sys.argv[1:]))))
