"""Telling the organisation's own domains from outside ones, and from those made to look like them."""

import contextlib
import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache

from approvals.preview import Fact
from assistant.integrations import organisation

# What passes for a letter within ASCII; and a tau, which Unicode's list of look-alikes leaves out.
ALSO_CONFUSABLE = str.maketrans("013i5τ", "olelst", "-")
LONGEST_DOMAIN = 253


def judge(fact: Fact, account: str) -> Fact:
    """A recipient outside the internal domains is external. A link is only when it imitates one of them."""
    internal = organisation.internal_domains(account)
    if fact.kind == "recipient":
        domain = fact.value.rpartition("@")[2].lower()
        if not organisation.is_outside(fact.value, account):
            return fact
        return fact.model_copy(update={"external": True, "resembles": _imitated(domain, internal)})
    if fact.kind == "link":
        authority = re.split(r"[/?#\\]", fact.value.split("://", 1)[-1])[0].lower()
        if "/" not in fact.value:  # A mail address, or a bare domain.
            authority = authority.rpartition("@")[2]
        if imitated := _imitated(re.sub(r":\d+$", "", authority), internal):
            return fact.model_copy(update={"external": True, "resembles": imitated})
    return fact


def _imitated(domain: str, internal: list[str]) -> str:
    if any(domain == each or domain.endswith(f".{each}") for each in internal):
        return ""
    seen = _skeleton(domain.removeprefix("www.")[:LONGEST_DOMAIN])
    for each in internal:
        real = _skeleton(each)
        name = real.partition(".")[0]
        if (len(name) > 3 and name in seen) or SequenceMatcher(None, seen, real).ratio() >= 0.9:
            return each
    return ""


def _skeleton(domain: str) -> str:
    with contextlib.suppress(UnicodeError):
        domain = domain.encode("ascii").decode("idna")
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", domain) if not unicodedata.combining(letter))
    return "".join(map(_latin, plain)).translate(ALSO_CONFUSABLE).replace("rn", "m").replace("vv", "w")


@lru_cache(maxsize=1024)
def _latin(character: str) -> str:
    """The Latin letters that it passes for, or else itself."""
    if character.isascii():
        return character
    from confusable_homoglyphs import confusables  # Its tables take megabytes, and few domains need them.

    found = confusables.is_confusable(character, greedy=True) or ()
    alike = (other["c"] for each in found for other in each["homoglyphs"])
    return next((other.lower() for other in alike if other.isascii() and other.isalpha()), character)
