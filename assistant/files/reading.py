"""What a file holds for a model: text, or a picture."""

import json
import math
import subprocess
import sys
import threading
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import charset_normalizer

from approvals.base.errors import Invalid, TooLarge, TooMany
from approvals.base.long_calls import long_call
from approvals.base.phrases import phrase
from approvals.base.text import storable

MEGABYTES, IMAGE_MEGABYTES = 20, 5
LARGEST = MEGABYTES * 2**20
LONGEST_TEXT = 1_000_000
SECONDS, AT_ONCE = 30, 4
ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
MOST_NOISE = 0.2  # The share of unlikely characters past which a guess is not believed.
# By their first bytes: PDF, the zip of Word, Excel and PowerPoint, and that of their older and encrypted forms.
DOCUMENTS = (b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
IMAGES = {b"\x89PNG\r\n": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF87a": "image/gif", b"GIF89a": "image/gif"}

_places = threading.Semaphore(AT_ONCE)


class Unreadable(Invalid):
    code = "unreadable_file"


class Content(NamedTuple):
    text: str = ""
    image_type: str = ""
    guessed_encoding: str = ""


def check_size(name: str, size: int) -> None:
    if size > LARGEST:
        raise TooLarge(
            phrase(
                "%(name)s is larger than %(megabytes)s MB, the most that Deputy reads.", name=name, megabytes=MEGABYTES
            )
        )


def read(name: str, data: bytes) -> Content:
    """Raises a Problem that names the cause."""
    check_size(name, len(data))
    if image_type := _image_type(data):
        if len(data) > IMAGE_MEGABYTES * 2**20:
            raise TooLarge(
                phrase(
                    "%(name)s is larger than %(image_megabytes)s MB, the most for a picture.",
                    name=name,
                    image_megabytes=IMAGE_MEGABYTES,
                )
            )
        return Content(image_type=image_type)
    is_document = data.startswith(DOCUMENTS) or PurePosixPath(name).suffix.lower() == ".pdf"
    text, _, encoding = Content(_of_document(name, data)) if is_document else plain_text(name, data)
    if not (text := storable(text).replace("\r\n", "\n").replace("\r", "\n").strip("\n")).strip():
        raise Unreadable(phrase("%(name)s holds no text.", name=name))
    if len(text) > LONGEST_TEXT:
        text = f"{text[:LONGEST_TEXT]}\n[Deputy reads no further than {LONGEST_TEXT:,} characters.]"
    return Content(text, guessed_encoding=encoding)


def plain_text(name: str, data: bytes) -> Content:
    # Left to choose freely, the library takes short GBK for Korean, and valid UTF-8 with an emoji for Cyrillic.
    found = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf)
    match = next((each for each in found if each.encoding.startswith("utf")), found.best())
    if b"\0" in data and (match is None or "\0" in str(match)):
        size = f"{len(data):,}"
        raise Unreadable(
            phrase("%(name)s is a binary file of %(size)s bytes, which cannot be shown as text.", name=name, size=size)
        )
    if match is None or not (match.encoding.startswith("utf") or match.chaos < MOST_NOISE):
        raise Unreadable(phrase("%(name)s is in an encoding other than UTF-8, UTF-16, GBK or Windows-1252.", name=name))
    return Content(str(match), guessed_encoding="" if match.encoding.startswith("utf") else match.encoding)


def _image_type(data: bytes) -> str:
    if data[:4] + data[8:12] == b"RIFFWEBP":
        return "image/webp"
    return next((kind for start, kind in IMAGES.items() if data.startswith(start)), "")


def _of_document(name: str, data: bytes) -> str:
    """In a process of its own with no settings or keys, as a small file can ask a parser for any time and memory."""
    command = [sys.executable, "-I", str(Path(__file__).with_name("documents.py")), str(LONGEST_TEXT), str(SECONDS)]
    with long_call():
        if not _places.acquire(timeout=SECONDS):
            raise TooMany(phrase("Deputy is reading many files just now. Try again in a minute."))
        try:
            found = json.loads(subprocess.run(command, input=data, capture_output=True, timeout=SECONDS, env={}).stdout)
        except (subprocess.TimeoutExpired, ValueError):
            found = {"fault": "heavy"}
        finally:
            _places.release()
    faults = {
        "encrypted": phrase("%(name)s is protected by a password. Save a copy without one.", name=name),
        "scanned": phrase(
            "%(name)s has only pictures of its pages, and no text. Deputy cannot read a scan.", name=name
        ),
        "old": phrase("%(name)s is in an old Office format. Save it as .docx, .xlsx or .pptx.", name=name),
        "other": phrase("%(name)s is an archive, or of another kind than PDF, Word, Excel or PowerPoint.", name=name),
        "damaged": phrase("%(name)s is damaged, or is not what its name says.", name=name),
        "heavy": phrase("%(name)s takes too much time or memory to read.", name=name),
    }
    if "fault" in found:
        raise Unreadable(faults[found["fault"]])
    return str(found["text"])
