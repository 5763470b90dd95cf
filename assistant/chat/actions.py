from django.utils.translation import gettext as _

from approvals.base.errors import Invalid
from approvals.base.text import storable
from assistant.chat import live
from assistant.chat.models import Conversation
from assistant.identity.models import User

TITLE_LIMIT = 200


def create_conversation(user: User, title: str = "", channel: str = "chat") -> Conversation:
    return Conversation.objects.create(user=user, title=_clean_title(title), channel=channel)


def take_up(conversation: Conversation, message: str) -> None:
    """A message brings its conversation back from the archive, and names one that has no title."""
    if conversation.archived or not conversation.title:
        conversation.title, conversation.archived = conversation.title or title_from(message), False
        Conversation.objects.filter(pk=conversation.pk).update(title=conversation.title, archived=False)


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


def title_from(message: str) -> str:
    words = " ".join(message[:1000].split())
    return words if len(words) <= 60 else words[:59].rstrip() + "…"


def _clean_title(title: str) -> str:
    title = " ".join(storable(title).split())
    if len(title) > TITLE_LIMIT:
        raise Invalid(_("A title can have at most %(limit)d characters.") % {"limit": TITLE_LIMIT})
    return title
