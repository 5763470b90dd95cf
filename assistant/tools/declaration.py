"""How a tool is declared. Its type decides whether a person must approve it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from approvals.base.phrases import phrase
from approvals.preview import Preview
from assistant.identity.models import User

if TYPE_CHECKING:
    from assistant.identity.client import Api


# In an argument's `Annotated`: it is taken, but left out of the definition, where it would cost more than it helps.
UNLISTED = Field(json_schema_extra={"unlisted": True})


class Args(BaseModel):
    """A tool's arguments. The subclass's docstring is the description that the model reads."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class ToolError(Exception):
    """The call failed and changed nothing. The model and the user read the message."""


class Person(NamedTuple):
    address: str
    name: str
    known: str = ""  # How the user knows them, if no outsider could have arranged it: a message id.


@dataclass(frozen=True)
class Source:
    """A piece of a result and who wrote it, so that a card can say where a value was first seen."""

    label: str  # A message id with a %(name)s, such as "a mail from %(name)s".
    name: str
    text: str  # What they wrote freely. Headers, attendees and other fields are `people`.
    at: datetime | None = None
    people: Sequence[Person] = ()
    about: str = ""  # Its subject, by which the user may point to it.
    own: bool = False  # The user wrote it.
    repository: str = ""  # The one that it lies in, as owner/name.
    public: bool = False  # Anyone can read it, so to repeat it gives nothing away.
    version: str = ""  # Which state of the thing was read, such as a pull request's commit.


NO_SOURCE = Source("", "", "")  # For a result of which nobody else wrote anything.


@dataclass(frozen=True)
class Download:
    filename: str
    text: str  # Markdown.


@dataclass(frozen=True)
class Result:
    """A tool returns a string or JSON data; or this, when it has more to say about that data."""

    data: Any
    sources: Sequence[Source] = ()
    download: Download | None = None
    images: Sequence[str] = ()  # The ids of the chat's files that the model is to see with it.


@dataclass(frozen=True)
class Started:
    """The work goes on elsewhere. Whoever ends it calls `assistant.chat.calls.finish` for the call."""

    kind: str  # "agent" or "task"
    reference: str


@dataclass(frozen=True)
class NotDone:
    """For `reconcile`: the provider shows that the action did not happen, or stopped part of the way."""

    detail: str


@dataclass(frozen=True)
class Context:
    """What a tool's functions get besides their arguments."""

    user: User
    client: "Api | None" = None
    call_id: str = ""
    conversation_id: UUID | None = None
    progress: Callable[[str], None] = lambda text: None
    # The `version` of the source with this name that the conversation read last, or nothing.
    version_read: Callable[[str], str] = lambda name: ""
    # For `perform` and `reconcile`: the approval, and the preview that was approved.
    approval_id: str = ""
    approved: Preview | None = None
    # For a card with items: what has come of each so far, and the way to store that.
    item_outcomes: Sequence[dict[str, Any]] = ()
    record_items: Callable[[list[dict[str, Any]]], None] = lambda outcomes: None

    @property
    def card(self) -> Preview:
        """`approved`, for a function that must not go on without it."""
        if self.approved is None:
            raise ToolError(phrase("This call has not been approved."))
        return self.approved

    @property
    def api(self) -> "Api":
        """The client signed in to the tool's provider."""
        if self.client is None:
            raise TypeError("This tool declares no provider.")
        return self.client


A = TypeVar("A", bound=Args)


@dataclass(frozen=True, kw_only=True)
class Tool(Generic[A]):
    name: str
    label: str  # The step's heading in the chat: a message id, such as "List mail".
    args: type[A]
    provider: str = ""
    scopes: set[str] = field(default_factory=set)
    # Asked besides "its provider is configured or connected", before the tool is offered and before it runs.
    offered: Callable[[User], bool] = lambda user: True
    # Whether the installation can run it now. If not, the model is told so, and a call still gets the tool's own error.
    ready: Callable[[], bool] = lambda: True
    example: str = ""  # A request that a new chat may suggest: a message id.


@dataclass(frozen=True, kw_only=True)
class ReadTool(Tool[A]):
    run: Callable[[Context, A], Any]


@dataclass(frozen=True, kw_only=True)
class GuardedTool(Tool[A]):
    # Must give the same preview for the same facts: it is built again before performing, and a change asks again.
    preview: Callable[[Context, A], Preview]
    perform: Callable[[Context, A], Any]
    # After an unknown outcome: the result if the provider shows that it happened; None if it does not tell.
    reconcile: Callable[[Context, A], str | Result | Started | NotDone | None] | None = None
    # The person's own click: putting back a card's items, and keeping what it would send as a draft.
    undo: Callable[[Context, A], None] | None = None
    save_draft: Callable[[Context, A], None] | None = None
    # A pattern for the words with which people ask for this, in English and Chinese; by default, those of its name.
    asked_with: str = ""
    # True if all that `perform` changes is one request. It is then called again if the service says "not now" (429).
    one_request: bool = False
    decider: str = "requester"  # Who decides when no rule matches: "requester" or "admins".
    kind: str = ""  # Shared by tools with the same effect, such as "sends_mail", so that one rule names them all.
    permittable: bool = False  # Its card's items or recipients bound all that it does, so it can be permitted ahead.


@dataclass(frozen=True, kw_only=True)
class Agent:
    """A sub-agent: a child run with a prompt and tools of its own."""

    name: str
    description: str  # Tells the main agent when to hand over.
    prompt: str
    tools: Sequence[Tool[Any]]
