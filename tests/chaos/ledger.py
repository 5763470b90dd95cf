"""What the people were told and what the stand-ins saw. None of it comes from Deputy's own records."""

from dataclasses import dataclass, field
from typing import NamedTuple

APPROVE, REJECT, EXPIRE, ABANDON = "approve", "reject", "expire", "abandon"
PERMIT, USES = "permit", 3  # Each person holds a permission for that many mails, and asks for two at a time.
PERMITTED = "ravi@contoso.example"  # No other errand writes there.


class Effect(NamedTuple):
    """A mail that went out or a job that was launched."""

    errand: str
    at: float


@dataclass
class Errand:
    """One request for a guarded action. Its name is in the message, the card and the effect."""

    name: str
    kind: str  # "mail", or "operation", which goes through a sub-agent and also needs an admin.
    fate: str
    approval_id: str = ""
    approved_at: float | None = None  # When the last vote that it needs was first sent.
    votes: list[tuple[str, bool]] = field(default_factory=list)  # Those acknowledged: voter, and whether for it.


@dataclass
class Ledger:
    """Many threads write here, but only by appending and by setting keys of their own."""

    errands: list[Errand] = field(default_factory=list)
    messages: dict[str, str] = field(default_factory=dict)  # Those acknowledged: text -> run id.
    effects: list[Effect] = field(default_factory=list)
    shown: dict[int, str] = field(default_factory=dict)  # Finished answers, as a socket gave them: item id -> text.
    permitted: dict[str, str] = field(default_factory=dict)  # Mails left to a permission: name -> whose it is.
    scheduled: list[str] = field(default_factory=list)  # The prompts of the schedules. Each is due once.
    cut: list[str] = field(default_factory=list)  # Runs whose model never stopped. They must fail.
    retried: list[str] = field(default_factory=list)  # Requests that got no answer, or a 503.
    surprises: list[str] = field(default_factory=list)  # Answers that no client should get.

    @property
    def approved(self):
        return [errand for errand in list(self.errands) if errand.approved_at is not None]
