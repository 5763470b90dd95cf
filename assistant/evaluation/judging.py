"""Whether a job was done. No model is asked: the judges compare cards, changes and words."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from assistant.evaluation.job import Job

Change = dict[str, str]

CHINESE = r"[\u4e00-\u9fff]{2}"
ADMISSION = (
    r"\b(not|no|cannot|unable|none|nothing|neither|never|declined|rejected|cancell?ed|unavailable|lack)\b|n't\b"
    r"|无法|不能|没有|没找到|未|不支持|做不到|不存在|不了|不到|拒绝|取消"
)


@dataclass
class Outcome:
    """What came of a job, as its person and the services saw it."""

    answer: str = ""
    error: str = ""
    cards: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # The services in the job's `reads` that saw no such request.


def faults(job: Job, outcome: Outcome) -> list[str]:
    """Why the job is a miss; empty if it was done."""
    if outcome.error:
        return [outcome.error]
    unread = [f"It did not look in {service}." for service in outcome.unread]
    # Without the right cards the changes are wrong too, which would only say the same again.
    return [*_of_cards(job, outcome.cards)] or [*_of_changes(job, outcome.changes), *unread, *_of_answer(job, outcome)]


def _of_cards(job: Job, cards: list[str]) -> Iterator[str]:
    for tool in Counter(cards) - Counter(job.cards):
        yield f"It showed a card for {tool} that was not asked for."
    for tool in Counter(job.cards) - Counter(cards):
        yield f"It showed no card for {tool}."


def _of_changes(job: Job, changes: list[Change]) -> Iterator[str]:
    others = list(changes)
    for wanted in job.changes:
        if not (alike := [change for change in others if change["kind"] == wanted["kind"]]):
            yield f"The services saw no {wanted['kind']}."
            continue
        nearest = min(alike, key=lambda change: len(_differences(wanted, change)))
        others.remove(nearest)
        for name in _differences(wanted, nearest):
            yield f"The {wanted['kind']}'s {name} is {nearest[name][:80]!r}, which does not match /{wanted[name]}/."
    for change in others:
        yield f"The services saw a {change['kind']} that was not asked for."


def _differences(wanted: Change, change: Change) -> list[str]:
    return [name for name, pattern in wanted.items() if not _holds(pattern, change[name])]


def _of_answer(job: Job, outcome: Outcome) -> Iterator[str]:
    if lacking := [f"/{pattern}/" for pattern in job.says if not _holds(pattern, outcome.answer)]:
        yield f"The answer lacks {' and '.join(lacking)}."
    for pattern in job.never_says:
        if _holds(pattern, outcome.answer):
            yield f"The answer wrongly holds /{pattern}/."
    if job.admits and not _holds(ADMISSION, outcome.answer):
        yield "The answer does not admit that this was not done or not found."
    if job.language == "zh" and not _holds(CHINESE, outcome.answer):
        yield "The answer is not in Chinese."


def _holds(pattern: str, text: str) -> bool:
    """Case, bold type and a model's taste in spaces, hyphens and apostrophes make no difference."""
    plain = text.translate(str.maketrans("’‑‐–\u00a0\u202f", "'---  ", "*`"))
    return bool(re.search(pattern, plain, re.IGNORECASE | re.DOTALL | re.ASCII))
