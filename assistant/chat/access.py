"""Someone else's conversation or run looks like one that does not exist, to admins too."""

import re
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.fields.json import KeyTextTransform
from django.http import Http404

from approvals.base.text import storable
from assistant.chat.models import Conversation, Item, Kind, Run, State, ToolCall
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
    """The most recently active first. Each word of `query` must be in the title, in a message or on a card."""
    conversations = Conversation.objects.filter(user=user, archived=archived).order_by("-updated_at", "-pk")
    messages = Item.objects.filter(conversation=OuterRef("pk"), kind__in=[Kind.USER, Kind.ASSISTANT])
    cards = ToolCall.objects.filter(run__conversation=OuterRef("pk"), approval__isnull=False).alias(
        body=KeyTextTransform("body", "approval__preview"),
        subject=KeyTextTransform("subject", "approval__arguments"),
        to=KeyTextTransform("to", "approval__arguments"),
    )
    for word in storable(query[:200]).split()[:8]:
        said = messages.exclude(state=State.DISCARDED).filter(_holds("text", word))
        asked = cards.filter(_holds("body", word) | _holds("subject", word) | _holds("to", word))
        conversations = conversations.filter(_holds("title", word) | Exists(said) | Exists(asked))
    return conversations


def _holds(column: str, word: str) -> Q:
    """In any case. SQLite, and PostgreSQL in the C locale, know the two cases only of ASCII letters."""
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in word):
        return Q(**{f"{column}__icontains": word})
    cases = (dict.fromkeys([letter, letter.lower(), letter.upper()]) for letter in word)
    return Q(**{f"{column}__regex": "".join(f"(?:{'|'.join(map(re.escape, forms))})" for forms in cases)})
