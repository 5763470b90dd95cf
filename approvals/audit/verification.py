"""Checking the chain from its first entry to its head."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from django.core.exceptions import ImproperlyConfigured

from approvals.audit import chain, keys
from approvals.audit.models import ROTATED, Entry, Head, Term
from approvals.base.errors import Invalid, Problem

BATCH = 2000
HEAD = re.compile(r"([0-9]{1,18}):([0-9a-f]{64})")
NOTHING = "0" * 64  # The MAC in the head of an empty log.

NOT_ROTATED = (
    "The audit log is not under the newest key. If you have just set that key, run `deputy audit rotate`. "
    "If you did that before, someone with an old key has written the log anew."
)

Terms = set[tuple[str, datetime]]


class Broken(Problem):
    def __init__(self, seq: int, fault: str) -> None:
        self.seq = seq
        super().__init__(f"Audit entry {seq} {fault}")


def verify(earlier_head: str | None = None) -> tuple[int, str]:
    """Give the number of entries and the head, to be kept elsewhere. Raises Broken for the first bad entry."""
    kept_seq, kept_mac = (0, NOTHING) if earlier_head is None else _parse(earlier_head)
    # In this order, so that entries appended meanwhile are never mistaken for ones beyond the head.
    newest = Entry.objects.order_by("-seq").values_list("seq", flat=True).first() or 0
    head = Head.objects.filter(pk=1).first() or Head()
    seq, mac, link = 0, NOTHING, ""
    *newer, key = keys.known()
    for entry, terms in _entries(max(newest, head.seq)):
        if entry.event == ROTATED:
            *newer, key = _from_its_key_on(entry, newer)
        _check(entry, terms, seq + 1, link, key)
        seq, mac, link = entry.seq, entry.mac, chain.link_after(entry, key)
        if seq == kept_seq and mac != kept_mac:
            raise Broken(seq, "is not the one in the given head: the log was replaced or written anew.")
    if seq > head.seq:
        raise Broken(head.seq + 1, "lies beyond the stored head, which was removed or wound back.")
    if seq < head.seq or link != head.link:
        raise Broken(seq + 1, "is missing: the end of the log was removed.")
    if seq < kept_seq:
        raise Broken(seq + 1, f"is missing: the given head is at entry {kept_seq}, and the log ends before it.")
    if newer:
        raise Problem(NOT_ROTATED)
    return seq, f"{seq}:{mac}"


def head_is_sound() -> bool:
    """A quick look at the end of the chain only. It also fails when the key is not the one that wrote the log."""
    head = Head.objects.filter(pk=1).first() or Head()
    last = Entry.objects.filter(seq=head.seq).first()
    try:
        return chain.link_after(last, keys.of(head)) == head.link if last else not head.seq
    except ImproperlyConfigured:
        return False


def _from_its_key_on(rotation: Entry, newer: list[str]) -> list[str]:
    """Only a newer key can follow: an old one may have leaked."""
    for place, key in enumerate(newer):
        if isinstance(rotation.data, dict) and rotation.data.get("key") == keys.fingerprint(key):
            return newer[: place + 1]
    raise Broken(rotation.seq, "changes to a key that is not a newer one in DEPUTY_AUDIT_KEY or DEPUTY_AUDIT_OLD_KEYS.")


def _parse(text: str) -> tuple[int, str]:
    if not (match := HEAD.fullmatch(text.strip().lower())):
        raise Invalid("A head is the last line that `audit verify` prints: a number, a colon and 64 hex digits.")
    return int(match[1]), match[2]


def _check(entry: Entry, terms: Terms, expected_seq: int, link: str, key: str) -> None:
    if entry.seq > expected_seq:
        raise Broken(expected_seq, f"is missing: the next one is {entry.seq}.")
    try:
        sound = entry.seq == expected_seq and entry.mac == chain.mac(entry, link, key)
    except (AttributeError, TypeError, ValueError):  # SQLite stores anything in any column.
        sound = False
    if not sound:
        wrong_key = "the key that wrote it is not DEPUTY_AUDIT_KEY, nor the last of DEPUTY_AUDIT_OLD_KEYS"
        other = wrong_key if expected_seq == 1 else "entries before it were cut"
        raise Broken(entry.seq, f"was edited or moved, or {other}.")
    if terms != {(term, entry.at) for term in entry.search_terms()}:
        raise Broken(entry.seq, "is intact, but its search terms were changed, so filters may hide it.")


def _entries(last: int) -> Iterator[tuple[Entry, Terms]]:
    rest = wanted = Entry.objects.filter(seq__lte=last).order_by("seq")
    while batch := list(rest[:BATCH]):
        terms: dict[int, Terms] = defaultdict(set)
        found = Term.objects.filter(entry__gte=batch[0].seq, entry__lte=batch[-1].seq)
        for seq, term, at in found.values_list("entry", "term", "at"):
            terms[seq].add((term, at))
        yield from ((entry, terms[entry.seq]) for entry in batch)
        rest = wanted.filter(seq__gt=batch[-1].seq)
