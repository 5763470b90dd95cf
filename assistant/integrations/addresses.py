"""Mail addresses as people write them. Each must name exactly one mailbox."""

import re
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from approvals.base.phrases import phrase
from approvals.base.text import is_hidden

# Stricter than the standard library's parser, which makes the best of anything and so can pick the wrong address.
ADDRESS = r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(?:\.[\w-]+)+"
WRITTEN = re.compile(rf'({ADDRESS})|(?:"[^"]*" *|[^<>@"]*)<({ADDRESS})>')
PART = re.compile(r'(?:"[^"]*"|[^,;，；])+')
LONGEST, MOST = 400, 100


def bare(written: str) -> str:
    text = written.strip()
    if any(character in "\n\t" or is_hidden(character) for character in text):
        raise ValueError(phrase("an address may not hold a line break or an invisible character"))
    if len(text) > LONGEST or not (match := WRITTEN.fullmatch(text)):
        raise ValueError(
            phrase(
                "%(value)s is not one mail address; write name@example.com, one for each entry",
                value=repr(text[:LONGEST]),
            )
        )
    return (match[1] or match[2]).lower()


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else [] if value is None else value


def _distinct(entries: list[str]) -> list[str]:
    return list(dict.fromkeys(address for entry in entries for address in _split(entry)))


def _split(entry: str) -> list[str]:
    """One entry may hold several addresses, with commas or semicolons between them."""
    if len(entry) <= LONGEST * MOST and len(parts := [part for part in PART.findall(entry) if part.strip()]) > 1:
        with suppress(ValueError):  # As in: Lee, Ann <ann@example.com>
            return list(map(bare, parts))
    return [bare(entry)]


def _not_too_many(addresses: list[str]) -> list[str]:
    if len(addresses) > MOST:
        raise ValueError(phrase("give at most %(most)s addresses", most=MOST))
    return addresses


Addresses = Annotated[
    list[str],
    Field(max_length=MOST),
    BeforeValidator(_listed),
    AfterValidator(_distinct),
    AfterValidator(_not_too_many),
]
