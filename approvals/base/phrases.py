"""Sentences that are kept in English, and translated each time that a person reads them.

Why an action failed or a task ended is also told to the model, the API, the log and the audit chain, and is read by
people of different languages. So it is stored as it is, and `translated` recognises it by its fixed words.
"""

import re
from functools import cache

from django.utils import translation
from django.utils.translation import trans_real

CONTEXT = "phrase"
HOLE = re.compile(r"%\((\w+)\)[sd]")


def phrase(text: str) -> str:
    """Mark a sentence for the catalogue. It may be an f-string, or have %(name)s placeholders."""
    return text


def translated(text: str, *, depth: int = 3) -> str:
    """In the active language if the whole text is a marked phrase, and otherwise unchanged."""
    for pattern, wording, last in _patterns(translation.get_language() or "en"):
        if match := pattern.fullmatch(text) or (last and pattern.fullmatch(f"{text} ")):  # An empty cause is stripped.
            values = match.groupdict()
            if last and depth:  # A phrase may end in its cause, which may be a phrase too.
                values[last] = translated(values[last], depth=depth - 1)
            return (wording % values).strip()
    return text


@cache
def _patterns(language: str) -> list[tuple[re.Pattern[str], str, str]]:
    """Each phrase's pattern, its translation, and the placeholder that it ends in. The most specific come first."""
    prefix = f"{CONTEXT}\x04"
    # Django has no public way to list a catalogue; its own JavaScriptCatalog view reads this attribute too.
    catalogue = trans_real.translation(language)._catalog  # type: ignore[attr-defined]  # noqa: SLF001
    found = {key.removeprefix(prefix): text for key, text in catalogue.items() if str(key).startswith(prefix)}
    patterns = []
    for english in sorted(found, key=lambda english: -len(HOLE.sub("", english))):
        first, *rest = HOLE.split(english.replace("%%", "%"))
        holes = list(zip(rest[::2], map(re.escape, rest[1::2]), strict=True))
        # Atomic groups, so that text from outside cannot make the search slow.
        middle = "".join(f"(?>(?P<{name}>.*?){words})" for name, words in holes[:-1])
        end = "".join(f"(?P<{name}>.*){words}" for name, words in holes[-1:])
        last = holes[-1][0] if holes and not holes[-1][1] else ""
        patterns.append((re.compile(re.escape(first) + middle + end, re.S), HOLE.sub(r"%(\1)s", found[english]), last))
    return patterns
