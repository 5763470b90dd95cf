import json
import re
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import polib
from django.core.management import call_command
from django.core.management.base import CommandParser

from approvals.base.commands import BaseCommand
from approvals.base.errors import Invalid, Problem
from config import catalogues

PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[sd%]?|</?\w+[^>]*>")
# The catalogue names files and no lines, so that other changes leave it alone.
OPTIONS = ["--add-location=file", "--no-wrap", "--no-obsolete", "--ignore=tests", "--ignore=build", "--ignore=locale"]


class Command(BaseCommand):
    help = "For developers: bring the translations in step with the source, and list what they lack."
    requires_schema = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--language", default="zh_Hans", help="the catalogue's folder (default: zh_Hans)")
        parser.add_argument("--fill", type=Path, help="a JSON file of translations, in the form that this prints")

    def handle(self, *args: Any, language: str, fill: Path | None, **options: Any) -> None:
        source = next((path for path in catalogues.sources() if path.parts[-3] == language), None)
        if source is None:
            raise Invalid(f"There is no catalogue for {language!r} in {catalogues.FOLDER}.")
        with chdir(catalogues.FOLDER.parent.parent):
            call_command("makemessages", f"--locale={language}", *OPTIONS, verbosity=0)
        catalogue = polib.pofile(str(source), wrapwidth=0)
        catalogue.metadata.pop("POT-Creation-Date", None)
        if fill:
            _fill(catalogue, fill)
        catalogue.save(str(source))
        if lacking := {_key(entry): "" for entry, _fault in faults(catalogue)}:
            self.stdout.write(json.dumps(lacking, indent=1, ensure_ascii=False))
            raise Problem(f"{len(lacking)} lack a translation with the same placeholders. Edit {source}, or --fill.")
        self.stderr.write(f"All {len(catalogue)} messages are translated.", str)


def faults(catalogue: polib.POFile) -> Iterator[tuple[polib.POEntry, str]]:
    for entry in catalogue:
        wanted = sorted(PLACEHOLDER.findall(entry.msgid_plural or entry.msgid))
        given = entry.msgstr_plural.values() or [entry.msgstr]
        if not entry.translated():
            yield entry, "no translation"
        elif any(sorted(PLACEHOLDER.findall(text)) != wanted for text in given):
            yield entry, "placeholders differ"


def _key(entry: polib.POEntry) -> str:
    return f"{entry.msgctxt}|{entry.msgid}" if entry.msgctxt else entry.msgid


def _fill(catalogue: polib.POFile, file: Path) -> None:
    try:
        given = dict(json.loads(file.read_text("utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise Invalid(f"{file} cannot be read as a JSON object: {error}") from None
    entries = {_key(entry): entry for entry in catalogue}
    for key, text in given.items():
        if key not in entries or not isinstance(text, str):
            raise Invalid(f"{key!r} is not a marked string, or its translation is not text. Nothing was changed.")
        if text and entries[key].msgid_plural:
            entries[key].msgstr_plural = {0: text}
        elif text:
            entries[key].msgstr = text
