"""The names of people and groups. Approvers read them, so one may not hide or reorder anything."""

from approvals.base.text import is_hidden

JOINERS = "\u200c\u200d"  # Invisible, but part of the spelling in Persian and in Indic scripts.


def visible(name: str) -> str:
    return "".join(letter for letter in " ".join(name.split()) if letter in JOINERS or not is_hidden(letter)).strip()
