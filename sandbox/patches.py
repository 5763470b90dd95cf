"""A task's patch, read for showing: its files, and their lines with numbers."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from unidiff import PatchSet, UnidiffParseError

from sandbox.models import Artifact, Task

MAX_READ = 5 << 20
MAX_LINES = 2000
MAX_WIDTH = 1000
MAX_PARSED = 50_000  # Lines of one file. unidiff makes an object of each.
KINDS = {"+": "added", "-": "removed", " ": "same"}
CHANGES = {"new file": "added", "deleted file": "deleted", "rename from": "renamed"}


class Line(NamedTuple):
    kind: str  # "added", "removed", "same" or "hunk"
    number: int | None
    text: str


@dataclass
class File:
    name: str
    change: str = "modified"
    old_name: str = ""
    binary: bool = False
    added: int = 0
    removed: int = 0
    lines: list[Line] = field(default_factory=list)
    cut: bool = False


def of(task: Task) -> list[File]:
    artifact = task.artifacts.filter(type=Artifact.Type.DIFF).first()
    if artifact is None:
        return []
    try:
        with artifact.file.open("rb") as patch:
            files = parse(patch.read(MAX_READ).decode(errors="replace"))
    except FileNotFoundError:
        return []
    if artifact.size > MAX_READ:
        files[-1].cut = True
    return files


def sections(patch: str) -> list[str]:
    """Each file's part."""
    return re.split("^diff --git ", patch, flags=re.MULTILINE)[1:]


def parse(patch: str) -> list[File]:
    files, room = [], MAX_LINES
    for section in sections(patch):
        header, start, hunks = section.partition("\n@@ ")
        file = _from_header(header.split("\n"))
        file.added, file.removed = hunks.count("\n+"), hunks.count("\n-")
        lines = []
        if hunks and room and hunks.count("\n") <= MAX_PARSED:
            with contextlib.suppress(UnidiffParseError):  # MAX_READ ended in the middle of it.
                lines = list(islice(_lines(start + hunks), room + 1))
        file.lines = [line._replace(text=line.text[:MAX_WIDTH]) for line in lines[:room]]
        file.cut = bool(hunks) and (not lines or file.lines != lines)
        room -= len(file.lines)
        files.append(file)
    return files


def _from_header(header: list[str]) -> File:
    """unidiff fails the test with a folder named "plan b", and takes an emptied file for a deleted one."""
    names = header[0]  # The same name twice, unless a rename line follows.
    file = File(names[len(names) // 2 + 1 :].strip('"')[2:], binary="GIT binary patch" in header)
    for text in header[1:]:
        file.change = next((change for start, change in CHANGES.items() if text.startswith(start)), file.change)
        if text.startswith("rename from "):
            file.old_name = text.removeprefix("rename from ")
        elif text.startswith("rename to "):
            file.name = text.removeprefix("rename to ")
    return file


def _lines(hunks: str) -> Iterator[Line]:
    for hunk in PatchSet(f"--- old\n+++ new{hunks}")[0]:
        yield Line("hunk", None, str(hunk).partition("\n")[0])
        for line in hunk:
            text = line.value.removesuffix("\n").removesuffix("\r")
            yield Line(KINDS.get(line.line_type, "hunk"), line.target_line_no or line.source_line_no, text)
