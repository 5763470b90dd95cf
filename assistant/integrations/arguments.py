"""Checks on arguments that stay out of the schema: some model servers turn a `pattern` into a grammar, or refuse it."""

import re
from typing import Annotated

from pydantic import AfterValidator

from approvals.base.phrases import phrase

NAME = r"(?!\.\.?(?:/|$))[A-Za-z0-9_.-]{1,100}"  # Not "." or "..", as it becomes part of a path.


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError(phrase("it may not be empty"))
    return text


def _one_line(text: str) -> str:
    if len(text.strip().splitlines()) > 1 or len(text) > 255:
        raise ValueError(phrase("give one line, of at most 255 characters"))
    return text.strip()


def _slug(text: str) -> str:
    if not re.fullmatch(NAME, text.strip()):
        raise ValueError(phrase("give one name, of letters, digits, dots, hyphens and underscores"))
    return text.strip()


def _full_name(text: str) -> str:
    if not re.fullmatch(f"{NAME}/{NAME}", text.strip()):
        raise ValueError(phrase("give it as owner/name"))
    return text.strip()


Words = Annotated[str, AfterValidator(_not_blank)]
Line = AfterValidator(_one_line)
Slug = Annotated[str, AfterValidator(_slug)]
FullName = Annotated[str, AfterValidator(_full_name)]
