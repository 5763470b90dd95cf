"""Someone else's conversation or run looks like one that does not exist, to admins too."""

from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404

from approvals.base.text import storable
from assistant.chat.models import Conversation, Item, Kind, Run, State
from assistant.identity.models import User


def access_conversation(user: User, conversation_id: UUID | str) -> Conversation:
    try:
        return Conversation.objects.get(user=user, pk=UUID(str(conversation_id)))
    except (Conversation.DoesNotExist, ValueError):
        raise Http404("There is no such conversation.") from None


def access_run(user: User, run_id: UUID | str) -> Run:
    try:
        return Run.objects.get(user=user, pk=run_id)
    except (Run.DoesNotExist, ValidationError):
        raise Http404("There is no such run.") from None


def conversations_of(user: User, query: str = "", archived: bool = False) -> QuerySet[Conversation]:
    """The most recently active first. Each word of `query` must be in the title or in a message."""
    conversations = Conversation.objects.filter(user=user, archived=archived).order_by("-updated_at", "-pk")
    messages = Item.objects.filter(conversation=OuterRef("pk"), kind__in=[Kind.USER, Kind.ASSISTANT])
    for word in storable(query[:200]).split()[:8]:
        said = messages.exclude(state=State.DISCARDED).filter(text__icontains=word)
        conversations = conversations.filter(Q(title__icontains=word) | Exists(said))
    return conversations
