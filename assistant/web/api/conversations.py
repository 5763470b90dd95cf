from typing import Any

from django.http import HttpRequest
from ninja import Query, Router, Status

from assistant.agent import actions as agent
from assistant.chat import actions
from assistant.chat.access import access_conversation, conversations_of
from assistant.chat.models import Conversation, State
from assistant.web import changes, paging, presenting
from assistant.web.api import schemas
from assistant.web.api.access import chatter

router = Router()

LIMIT: Any = Query(100, ge=1, le=200)


@router.get("/api/conversations", response=schemas.Conversations)
def list_conversations(
    request: HttpRequest, q: str = "", archived: bool = False, cursor: str = "", limit: int = LIMIT
) -> dict[str, Any]:
    """The most recently active first. Each word of `q` must be in the title, in a message or on a card."""
    items, next_cursor = paging.conversations_page(conversations_of(chatter(request), q, archived), cursor, limit)
    return {"items": items, "next_cursor": next_cursor}


@router.post("/api/conversations", response={201: schemas.Conversation})
def create_conversation(request: HttpRequest, body: schemas.NewConversation | None = None) -> Status:
    return Status(201, actions.create_empty_conversation(chatter(request), body.title if body else ""))


@router.get("/api/conversations/{conversation_id}", response=schemas.Conversation)
def get_conversation(request: HttpRequest, conversation_id: str) -> Conversation:
    return access_conversation(chatter(request), conversation_id)


@router.patch("/api/conversations/{conversation_id}", response=schemas.Conversation)
def update_conversation(request: HttpRequest, conversation_id: str, body: schemas.ConversationChange) -> Conversation:
    """Rename, archive or restore."""
    conversation = access_conversation(chatter(request), conversation_id)
    return actions.update_conversation(conversation, body.title, body.archived)


@router.delete("/api/conversations/{conversation_id}", response={204: None})
def delete_conversation(request: HttpRequest, conversation_id: str) -> Status:
    """Cancels its runs, tasks and unclaimed approvals. Settled approvals keep their text until retention ends."""
    agent.delete_conversation(access_conversation(chatter(request), conversation_id))
    return Status(204, None)


@router.get("/api/conversations/{conversation_id}/messages", response=schemas.Messages)
def list_messages(request: HttpRequest, conversation_id: str, cursor: str = "", limit: int = LIMIT) -> dict[str, Any]:
    """The transcript, oldest first: messages, tool calls, notices and errors."""
    conversation = access_conversation(chatter(request), conversation_id)
    later = changes.items_of(conversation.pk).filter(position__gt=paging.number(cursor, "cursor") or 0)
    items = list(later.exclude(state=State.DISCARDED)[: limit + 1])
    return {
        "items": [presenting.item_json(item) for item in items[:limit]],
        "next_cursor": str(items[limit - 1].position) if len(items) > limit else None,
    }
