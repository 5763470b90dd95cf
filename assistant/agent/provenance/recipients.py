"""Why someone is a recipient: typed, known and meant by the user, or neither."""

import re
from collections.abc import Callable, Collection, Iterator

from django.utils.translation import gettext_noop

from approvals.preview import Origin
from assistant.agent.provenance.evidence import Evidence, whole
from assistant.integrations import organisation
from assistant.tools import Person, Source, ToolError
from assistant.tools.results import as_data

COLLEAGUE = gettext_noop("a colleague who wrote to you")
# English and Chinese for naming someone without meaning to write to them: "the mail from X", "what X wrote".
BEFORE_A_MENTION = re.compile(r"(?:\b(?:from|by|about|of|is|did|has)|来自|关于)\s*[\"'<]?\Z", re.IGNORECASE)
AFTER_A_MENTION = re.compile(r"[\"'>]?\s*(?:(?:wrote|said|sent|says)\b|发来|的邮件|说了|写了)", re.IGNORECASE)
WRITES = re.compile(
    r"repl|answer|respond|\btell|\bwrite|\bsend|forward|\bask|invite|\bbook|回复|告诉|转发|通知|邀请", re.IGNORECASE
)
QUOTED = re.compile(r"(?:(?<=\s)|\A)'[^'\n]{1,300}'|\"[^\"\n]{1,300}\"|“[^”\n]{1,300}”|^>.*", re.MULTILINE)
# And for the people of a mail or a meeting, without their names.
POINTS = re.compile(
    r"\b(?:sender|sent|wrote|everyone|everybody|people|attendees|invitees|participants|same|him|her|them)\b|发件人|大家|参会|他|她",
    re.IGNORECASE,
)
WORD = re.compile(r"[一-鿿]+|[^\W\d_一-鿿]{2,}")
COMMON = {
    "the",
    "and",
    "for",
    "with",
    "you",
    "your",
    "mail",
    "email",
    "team",
    "new",
    "all",
    "this",
    "that",
    "from",
    "about",
}


def origin(
    address: str, account: str, evidence: Evidence, look_up: Callable[[str], Person | None], others: Collection[str]
) -> Origin:
    """Raises ToolError if the user's words fit a namesake just as well, who is not among the `others` written to."""
    pattern = whole(address)
    if pattern.search(evidence.edit) or any(_means(text, pattern) for text in evidence.typed):
        return Origin(kind="typed")
    person = _read_about(address, evidence) or look_up(address) or _colleague(address, account, evidence)
    if person and (names := _names_typed(person, evidence)):
        _refuse_a_guess(person, names, evidence, others)
        return Origin(kind="known", source=person.known)
    planted = any(source.name != address for source in evidence.planted(pattern))  # Their own signature is no plant.
    if person and not planted and any(_is_meant(source, evidence) for source in _with(address, evidence)):
        return Origin(kind="known", source=person.known)
    return evidence.first_seen(pattern)


def _means(text: str, pattern: re.Pattern[str]) -> bool:
    """Whether the text has this as the one to write to, and not only in something that it quotes or asks about."""
    if not pattern.search(text):
        return False
    # Quotation marks around more than the value itself.
    own = QUOTED.sub(lambda quote: quote[0] if len(quote[0].split()) <= 3 else " ", text)
    return any(
        not BEFORE_A_MENTION.search(own[: found.start()][-20:]) and not AFTER_A_MENTION.match(own, found.end())
        for found in pattern.finditer(own)
    ) or bool(pattern.search(own) and WRITES.search(own) and not own.rstrip().endswith(("?", "？")))


def _with(address: str, evidence: Evidence) -> Iterator[Source]:
    return (source for source in evidence.sources if any(each.address == address for each in source.people))


def _read_about(address: str, evidence: Evidence) -> Person | None:
    known = [each for source in evidence.sources for each in source.people if each.address == address and each.known]
    return max(known, key=lambda person: bool(person.name), default=None)


def _colleague(address: str, account: str, evidence: Evidence) -> Person | None:
    """For a connection that cannot read the directory. A sender picks their own name, so only the address counts."""
    wrote = any(source.name == address for source in _with(address, evidence))
    return Person(address, "", COLLEAGUE) if wrote and not organisation.is_outside(address, account) else None


def _words(text: str) -> set[str]:
    return {word.lower() for word in WORD.findall(text)} - COMMON


def _names_typed(person: Person, evidence: Evidence) -> set[str]:
    names = _words(f"{person.name} {person.address.partition('@')[0]}")
    patterns = {name: re.compile(rf"(?<![a-z@.]){re.escape(name)}(?![a-z@]|\.\w)", re.IGNORECASE) for name in names}
    return {name for name, pattern in patterns.items() if any(_means(text, pattern) for text in evidence.typed)}


def _refuse_a_guess(person: Person, names: set[str], evidence: Evidence, others: Collection[str]) -> None:
    """Once the user has spoken after the namesakes were found, they have been asked."""
    found = {
        each.address: each
        for at, source in evidence.reads
        if at > evidence.said[-1][0]
        for each in source.people
        if each.known
    }
    namesakes = [
        each for each in found.values() if each.address not in others and names <= _names_typed(each, evidence)
    ]
    if namesakes:
        choices = as_data("; ".join(f"{each.name} <{each.address}>" for each in (person, *namesakes)))
        raise ToolError(f"The user's words fit several people. Ask which one they mean: {choices}")


def _is_meant(source: Source, evidence: Evidence) -> bool:
    words = evidence.lately.lower()
    return bool(POINTS.search(words)) or any(
        len(word) > 3 - 2 * (not word.isascii()) and word in words for word in _words(source.about)
    )
