from django.utils.translation import gettext as _

from approvals.base.errors import Invalid, TooMany
from approvals.base.text import storable
from assistant.chat import live
from assistant.chat.models import Conversation
from assistant.identity.models import User

TITLE_LIMIT = 200
MOST_EMPTY = 1000


def create_conversation(user: User, title: str = "", channel: str = "chat") -> Conversation:
    return Conversation.objects.create(user=user, title=_clean_title(title), channel=channel)


def create_empty_conversation(user: User, title: str = "") -> Conversation:
    """The others are held in by the limit on messages."""
    if Conversation.objects.filter(user=user, last_seq=0).count() >= MOST_EMPTY:
        raise TooMany(_("You have %(limit)d chats with no message. Use or delete one first.") % {"limit": MOST_EMPTY})
    return create_conversation(user, title)


def take_up(conversation: Conversation, message: str, model: str = "") -> None:
    """A message brings its conversation back from the archive, names an untitled one, and may switch its model."""
    wanted = {
        "archived": False,
        "title": conversation.title or title_from(message),
        "model": model or conversation.model,
    }
    if changes := {name: value for name, value in wanted.items() if getattr(conversation, name) != value}:
        vars(conversation).update(changes)
        Conversation.objects.filter(pk=conversation.pk).update(**changes)


def update_conversation(
    conversation: Conversation, title: str | None = None, archived: bool | None = None
) -> Conversation:
    changes: dict[str, object] = {}
    if title is not None:
        conversation.title = changes["title"] = _clean_title(title)
        if not conversation.title:
            raise Invalid(_("A title cannot be empty."))
    if archived is not None:
        conversation.archived = changes["archived"] = archived
    Conversation.objects.filter(pk=conversation.pk).update(**changes)
    live.nudge(conversation.pk)
    return conversation


def mark_read(conversation: Conversation) -> None:
    if conversation.unread:
        Conversation.objects.filter(pk=conversation.pk).update(unread=False)


def title_from(message: str) -> str:
    words = " ".join(message[:1000].split())
    return words if len(words) <= 60 else words[:59].rstrip() + "…"


def _clean_title(title: str) -> str:
    title = " ".join(storable(title).split())
    if len(title) > TITLE_LIMIT:
        raise Invalid(_("A title can have at most %(limit)d characters.") % {"limit": TITLE_LIMIT})
    return title
