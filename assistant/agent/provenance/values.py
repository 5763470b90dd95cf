"""The links, addresses, domains and numbers in a card's text, and the ones among them that someone else supplied."""

import re
from collections.abc import Iterator

from django.conf import settings
from django.utils.translation import gettext_noop

from approvals.card import formatting
from approvals.preview import Fact, Origin, Preview
from assistant.agent.provenance.evidence import Evidence, read_in, whole
from assistant.integrations import organisation
from assistant.tools import Source

LINK, ADDRESS = gettext_noop("Link"), gettext_noop("Address in the text")
DOMAIN, NUMBER = gettext_noop("Domain in the text"), gettext_noop("Code or number in the text")
HOST = r"(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}"
# Not linkify-it-py: it misses a link in Chinese text, and ends one at a bracket, behind which data could leave.
VALUES = re.compile(
    # With a scheme or "www."; or a bare host with a path, which mail programs also turn into a link.
    rf"(?P<link>(?:\b(?:https?|ftp)://|(?<![\w@.-])www\.|(?<![\w@./-]){HOST}(?=[/?]\S))[^\s<>\"`，。；！？）]+)"
    rf"|(?<![\w.+-])(?P<address>[\w.+-]{{1,64}}@{HOST})\b"
    rf"|(?<![\w@./-])(?P<domain>{HOST})\b"
    r"|\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d)?|\d+(?:[,.]\d+)+"  # Dates and amounts are passed over.
    r"|(?<![\w-])(?P<number>(?-i:[A-Z]{2}\d\d(?: ?[A-Z0-9]){10,30})|\+?\d(?:[ -]?\d){3,30}"
    r"|(?=[a-z-]{0,40}\d)[a-z\d-]{8,80})\b",
    re.IGNORECASE | re.ASCII,
)
LABELS = {"link": LINK, "address": ADDRESS, "domain": DOMAIN, "number": NUMBER}
FILE_NAME = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|csv|txt|md|py|[jt]sx?|json|ya?ml|toml|html?|css|png|jpe?g|log|java|go)\Z",
    re.I,
)
SECRET = re.compile(r"code|pin\b|otp|passw|验证码|密码", re.IGNORECASE)
SHORTEST_NUMBER, PASSAGE_WORDS = 6, 7
MOST_VALUES = 200  # Each is looked for in the whole conversation. Any more are assumed to be the worst.


def text_of(preview: Preview) -> str:
    body = formatting.as_read(preview.body) if preview.body_kind == "markdown" else preview.body
    return "\n".join([*(fact.value for fact in preview.facts if fact.kind == "text" and not fact.quoted), body])


def found_in(preview: Preview) -> list[Fact]:
    listed = {fact.value.lower() for fact in preview.facts if fact.kind != "text"} | {preview.account.lower()}
    found: dict[str, Fact] = {}
    for match in VALUES.finditer(text_of(preview)):
        kind, value = match.lastgroup, match[0].rstrip(".,;:!?)]}'*")
        if kind and value.lower() not in listed and not (kind == "domain" and FILE_NAME.search(value)):
            found.setdefault(
                value, Fact(label=LABELS[kind], value=value, kind="number" if kind == "number" else "link")
            )
    return list(found.values())


def origin(fact: Fact, preview: Preview, evidence: Evidence) -> Origin | None:
    """None for a value that is not worth a line on the card."""
    pattern = _pattern(fact)
    if pattern.search(evidence.edit) or any(map(pattern.search, evidence.typed)):
        return Origin(kind="typed") if fact.label == LINK or fact.kind == "repository" else None
    if fact.kind == "number":
        short = len(_bare(fact.value)) < SHORTEST_NUMBER
        sources = (source for source in evidence.planted(pattern) if not _is_answered(source, preview))
        sources = (source for source in sources if not _lies_there(source, preview))
        return next((read_in(source) for source in sources if not short or _is_secret(pattern, source.text)), None)
    seen = evidence.first_seen(pattern)
    if fact.kind == "repository":
        return _own_repository(fact, evidence) or _repository_in_hand(preview, pattern, evidence) or seen
    if fact.label == LINK:
        company = seen.kind == "read" and _is_internal(fact.value, preview.account)
        return Origin(kind="known", source=gettext_noop("at your organisation’s own domain")) if company else seen
    # A colleague's address, as the service gave it; a name with a dot in it, which the model made up.
    given = any(each.address == fact.value.lower() for source in evidence.sources for each in source.people)
    if fact.label == ADDRESS:
        return None if given and _is_internal(fact.value, preview.account) else seen
    return None if _is_internal(fact.value, preview.account) else next(map(read_in, evidence.planted(pattern)), None)


def copied_from(preview: Preview, evidence: Evidence) -> Source | None:
    """Another mail or file of which a reply repeats a passage."""
    passages = set(_passages(preview.body)) - set(
        _passages("\n".join([*evidence.typed[-3:], preview.quote.text if preview.quote else ""]))
    )
    others = (source for source in evidence.foreign if passages and not _is_answered(source, preview))
    return next((source for source in others if not passages.isdisjoint(_passages(source.text))), None)


def disclosed_from(preview: Preview, evidence: Evidence) -> Source | None:
    """Something that a publication's readers could not read before, and of which it repeats a passage or a value."""
    if preview.publication is None:
        return None
    private: list[Source] = []
    open_texts = list(evidence.typed)
    for source in evidence.sources:
        if source.public or _lies_there(source, preview):
            open_texts.append(source.text)
        else:
            private.append(source)
    if not private:
        return None
    known, added = "\n".join(open_texts), re.findall(r"^\+(.*)", preview.diff, re.MULTILINE)
    passages = set(_passages("\n".join([text_of(preview), *added]))) - set(_passages(known))
    long = [fact for fact in found_in(preview)[:MOST_VALUES] if len(_bare(fact.value)) >= SHORTEST_NUMBER]
    patterns = [pattern for pattern in map(_pattern, long) if not pattern.search(known)]
    for source in private:
        if not passages.isdisjoint(_passages(source.text)) or any(each.search(source.text) for each in patterns):
            return source
    return None


def _lies_there(source: Source, preview: Preview) -> bool:
    """Whether it was read in the repository that the card writes to."""
    return preview.publication is not None and source.repository.lower() == preview.publication.repository.lower()


def _passages(text: str) -> Iterator[tuple[str, ...]]:
    words = re.findall(r"[一-鿿]|[^\W一-鿿]+", text.lower())
    return zip(*(words[start:] for start in range(PASSAGE_WORDS)), strict=False)


def _is_answered(source: Source, preview: Preview) -> bool:
    """Whether all who get this card's text wrote that source themselves."""
    return {fact.value for fact in preview.facts if fact.kind == "recipient"} == {source.name} or any(
        fact.value == source.name and fact.origin and fact.origin.kind == "thread" for fact in preview.facts[:1]
    )


def _is_secret(pattern: re.Pattern[str], text: str) -> bool:
    return any(SECRET.search(text[max(found.start() - 30, 0) : found.start()]) for found in pattern.finditer(text))


def _is_internal(value: str, account: str) -> bool:
    """Not with a query, in which a company's own site may be told to redirect."""
    host = re.split(r"[/?#\\]", value.split("://", 1)[-1])[0].lower()
    domain = host.rpartition("@")[2] if "/" not in value else host
    own = organisation.internal_domains(account)
    return "?" not in value and any(
        domain == each or (domain.endswith(f".{each}") and "@" not in domain) for each in own
    )


def _own_repository(fact: Fact, evidence: Evidence) -> Origin | None:
    listed = any(source.own and _pattern(fact).search(source.text) for source in evidence.sources)
    if listed and whole(fact.value.rpartition("/")[2]).search(evidence.lately):
        return Origin(kind="known", source=gettext_noop("one of your repositories"))
    return None


def _repository_in_hand(preview: Preview, named: re.Pattern[str], evidence: Evidence) -> Origin | None:
    """That of the user's own review queue, or of a thread that they named by its number and nobody pointed to."""
    there = [source for source in evidence.sources if _lies_there(source, preview)]
    if own := next((source for source in there if source.own), None):
        return Origin(kind="known", source=own.label)
    numbers = set(re.findall(r"\d+", evidence.lately))
    asked = any(source.name.partition("#")[2] in numbers for source in there)
    return Origin(kind="thread") if asked and all(source in there for source in evidence.planted(named)) else None


def _bare(number: str) -> str:
    return re.sub(r"[ +-]", "", number)


def _pattern(fact: Fact) -> re.Pattern[str]:
    if fact.kind == "number":  # However it is grouped.
        return re.compile(rf"(?<![a-z\d]){'[ -]?'.join(_bare(fact.value))}(?![a-z\d])", re.IGNORECASE)
    if fact.kind == "repository":
        name = fact.value.removeprefix(f"{settings.DEPUTY_GITHUB_URL}/")  # People type owner/name for its address.
        return whole(name.removesuffix(".git"), after=r"(?:\.git)?")
    bare = re.sub(r"^https?://", "", fact.value, flags=re.IGNORECASE).rstrip("/")
    return whole(bare, before=r"(?<![^/]/)")  # Not a part of another link's path.
