"""What a person is shown before they decide. It is frozen into the Approval row and covered by its digest.

Titles and labels are English message ids, marked with `gettext_noop` and translated when the card is drawn, so that
requester and approver each read their own language. Values are data, and are shown as they are.
"""

from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class Mark(StrEnum):
    EXTERNAL = "external"
    UNTRUSTED = "untrusted"
    DESTRUCTIVE = "destructive"


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Origin(Frozen):
    """Where a value came from: the user's own words, the thread or event in hand, something read, or nowhere.

    A "known" value is one that the user's words point to, such as a colleague's address by their name.
    """

    kind: Literal["typed", "thread", "event", "known", "read", "nowhere"]
    source: str = ""  # For "read": a message id with a %(name)s, such as "a mail from %(name)s". For "known": how.
    name: str = ""
    at: datetime | None = None


class Fact(Frozen):
    """One value on the card. Neighbours with the same label, such as several recipients, share a row."""

    label: str
    own_label: bool = False  # The label is data too, such as a parameter's name, and is not translated.
    value: str
    kind: Literal["text", "recipient", "link", "repository", "number", "time"] = "text"
    before: str = ""  # What it is now, if the action changes it.
    quoted: bool = False  # Someone else wrote it, and it is here only to say what the action is about.
    notable: bool = False  # Worth a second look, such as a clash.
    origin: Origin | None = None
    external: bool = False
    resembles: str = ""  # The internal domain that this value's domain looks like.


class Suspicion(Frozen):
    """Why a card is `untrusted`, apart from where its values came from."""

    kind: Literal["unasked", "copied", "redirected", "after"]
    origin: Origin | None = None


class Item(Frozen):
    """One of many like things on a card. The requester can leave some out."""

    group: str  # What will happen to it: a message id, which may have a %(name)s.
    group_name: str = ""
    title: str
    author: str = ""
    bound: dict[str, Any] = {}


class ItemState(StrEnum):
    DONE = "done"
    UNCHANGED = "unchanged"  # It was so already.
    GONE = "gone"
    MOVED = "moved"  # Someone filed it elsewhere after the card was made.
    THROTTLED = "throttled"
    FAILED = "failed"
    NOT_DONE = "not_done"  # Found so after an interruption.
    UNKNOWN = "unknown"
    UNDONE = "undone"
    CHANGED_SINCE = "changed_since"  # Undo left it alone.


class Quote(Frozen):
    """The mail that is answered or forwarded, and goes along below the text."""

    author: str
    at: datetime | None = None
    text: str
    cut: bool = False


class Attachment(Frozen):
    name: str
    size: int
    sha256: str
    reference: str  # By which the approval's owner finds the content.


class Caution(Frozen):
    """A warning that the tool itself gives."""

    message: str  # A message id, which may have a %(name)s.
    name: str = ""
    grave: bool = False


class Publication(Frozen):
    """The repository in which the card's text will stand, for all who can read there."""

    repository: str
    public: bool
    url: str = ""  # An address below this one in the action's outcome becomes a link.


class Preview(Frozen):
    title: str
    account: str = ""  # The acting account, as its owner knows it.
    facts: tuple[Fact, ...] = ()
    body: str = ""  # The whole text that is sent, run or applied.
    body_kind: Literal["text", "markdown", "command", "diff"] = "text"
    diff: str = ""  # A change that goes along with the text.
    signature: str = ""  # The person's own, which follows the body.
    quote: Quote | None = None
    attachments: tuple[Attachment, ...] = ()
    draftable: bool = False
    items: tuple[Item, ...] = ()
    items_argument: str = ""  # The argument that is a list, with one entry for each item.
    suspicion: Suspicion | None = None
    cautions: tuple[Caution, ...] = ()
    publication: Publication | None = None
    disclosed: Origin | None = None  # Something private of which a publication repeats a part.
    marks: frozenset[Mark] = frozenset()
    # Not shown, but part of the digest: the account's id, the state of a thread, a tool's definition.
    bound: dict[str, Any] = {}
    light: bool = False  # A one-line card, for small things such as a memory.
    agent: str = ""  # The sub-agent that asks, if one does.
    done: str = ""  # What the card says after success, such as "Sent".

    @property
    def text(self) -> str:
        return f"{self.body}\n\n{self.signature}".lstrip("\n") if self.signature else self.body

    @property
    def gist(self) -> list[str]:
        """A few values by which to know it in a list."""
        return [fact.value for fact in self.facts[:3]] or [item.title for item in self.items[:3]] or [self.body]
