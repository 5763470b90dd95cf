"""What the chat's routes take and give."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field


class Invocation(BaseModel):
    message: str
    stream: bool = Field(False, description="Answer with server-sent events.")
    conversation_id: str | None = Field(None, description="Without one, a conversation is started.")
    client_message_id: str | None = Field(None, description="Repeating it gives the first run again.")
    model: str | None = Field(None, description="The name of the model that answers this and later messages.")
    files: list[str] | None = Field(None, description="The ids of uploads, from POST /api/files.")
    wait: bool = Field(True, description="With false, the run is given at once, however far it has got.")


class ApprovalLink(BaseModel):
    id: str
    url: str


class ConnectLink(BaseModel):
    provider: str
    scopes: list[str]
    url: str


class Usage(BaseModel):
    prompt_tokens: int
    cached_tokens: int = Field(description="The part of the prompt's tokens that the server had kept.")
    completion_tokens: int
    cost: float = Field(description="By the prices that an admin gave the model.")


class Source(BaseModel):
    handle: str = Field(description="As the answer cites it, in square brackets.")
    title: str
    url: str


class Note(BaseModel):
    """Deputy's own word on an answer, from the run's record."""

    code: Literal["reads_failed", "nothing_read", "nothing_changed", "images_unseen", "budget_low", "shared_budget_low"]
    text: str


class Run(BaseModel):
    model_config = ConfigDict(extra="allow")

    run_id: str
    conversation_id: str
    status: Literal["queued", "running", "waiting", "completed", "failed", "cancelled"]
    response: str
    sources: list[Source]
    notes: list[Note]
    approvals: list[ApprovalLink]
    connections: list[ConnectLink]
    error: str
    usage: Usage
    model: str


class NewConversation(BaseModel):
    title: str = ""


class ConversationChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: str | None = None
    archived: bool | None = None


class Conversation(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: UUID
    title: str
    archived: bool
    unread: bool = Field(description="A schedule started it, and its page has not been opened yet.")
    model: str = Field(description="The one that was picked; empty for the default.")
    last_seq: int
    created_at: datetime
    updated_at: datetime


class Conversations(BaseModel):
    items: list[Conversation]
    next_cursor: str | None


class Call(BaseModel):
    id: str
    name: str
    arguments: str = Field(description="As the model wrote them, which may not be JSON.")
    status: str
    wait: str | None
    progress: str
    result: str
    approval_id: str | None


class AttachedFile(BaseModel):
    id: str
    name: str
    size: int


class Message(BaseModel):
    id: int
    position: int
    seq: int
    run_id: str | None
    agent: str | None = Field(description="The sub-agent, if one wrote it.")
    kind: Literal["user", "assistant", "call", "brief", "notice", "error", "compaction"]
    state: str
    text: str
    reasoning: str
    files: list[AttachedFile]
    sources: list[Source]
    notes: list[Note]
    call: Call | None
    created_at: str


class Messages(BaseModel):
    items: list[Message]
    next_cursor: str | None
