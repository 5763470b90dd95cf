"""A text column that keeps a phrase's message id and values."""

import json
from contextlib import suppress
from typing import Any

from django.db import models

from approvals.base import phrases

MARK = "\x1e"  # The record separator. JSON follows it.


class PhraseField(models.TextField):
    """Any other text is stored as it is, unless it begins with the mark itself."""

    def get_prep_value(self, value: Any) -> Any:
        value = super().get_prep_value(value)
        if isinstance(value, phrases.Phrase) or (value and value.startswith(MARK)):
            return MARK + json.dumps(phrases.to_json(value))
        return value

    def from_db_value(self, value: str | None, *unused: Any) -> str | None:
        if value and value.startswith(MARK):
            with suppress(ValueError, LookupError, TypeError):
                return phrases.from_json(json.loads(value[1:]))
        return value

    def to_python(self, value: Any) -> Any:
        """A backup holds a phrase as an object."""
        return phrases.from_json(value) if isinstance(value, dict) else super().to_python(value)
