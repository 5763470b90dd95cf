"""Sentences that are stored, and translated each time that a person reads them.

Why an action failed or a task ended is told to the model, the log and the audit chain in English, and is read by people
of different languages. So a phrase is the English string, and also carries its message id and values.
"""

from contextlib import suppress
from typing import Any

from django.utils.translation import gettext


class Phrase(str):
    """Slicing or joining gives a plain string, which is shown as it is. `told_as` keeps the phrase."""

    message: str
    values: dict[str, str]

    def __str__(self) -> str:
        return self  # So that it survives `str(error)`.


def phrase(text: str, **values: object) -> str:
    """The text has a %(name)s for each value. A value may be a phrase, or an exception that was given one."""
    texts = {name: str(value) for name, value in values.items()}
    return _make(_filled(text, texts), text, texts)


def told_as(original: str, text: str) -> str:
    """Other words for the model and the logs. People still read the original, if that is a phrase."""
    return _make(text, original.message, original.values) if isinstance(original, Phrase) else text


def translated(text: str) -> str:
    """A phrase in the active language, and any other text unchanged."""
    if isinstance(text, Phrase):
        with suppress(KeyError, ValueError, TypeError):  # A translation whose placeholders are wrong.
            return _filled(gettext(text.message), {name: translated(value) for name, value in text.values.items()})
    return text


def to_json(text: Any) -> Any:
    if not isinstance(text, Phrase):
        return text
    values = {name: to_json(value) for name, value in text.values.items()}
    return {"text": text[:], "message": text.message, "values": values}


def from_json(stored: Any) -> str:
    if isinstance(stored, str):
        return stored
    return _make(stored["text"], stored["message"], {name: from_json(each) for name, each in stored["values"].items()})


def _filled(message: str, values: dict[str, str]) -> str:
    """Without values, a percent sign is only itself, as in Django's own messages."""
    return (message % values).strip() if values else message


def _make(text: str, message: str, values: dict[str, str]) -> Phrase:
    made = Phrase(text)
    made.message, made.values = message, values
    return made
