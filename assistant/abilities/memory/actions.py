"""The audit log learns that a memory changed, never what it says."""

from django.utils import timezone

from approvals.audit import actions as audit
from approvals.base.errors import Conflict, Invalid
from approvals.base.phrases import phrase
from approvals.base.text import storable
from assistant.abilities.memory.models import LONGEST_MEMORY, MOST_MEMORIES, Memory
from assistant.identity.models import User


def clean(text: str) -> str:
    """The text as it is stored: one line."""
    text = " ".join(storable(text).split())
    if not text:
        raise Invalid(phrase("A memory cannot be empty."))
    if len(text) > LONGEST_MEMORY:
        sizes = {"limit": LONGEST_MEMORY, "length": len(text)}
        raise Invalid(phrase("A memory can have at most %(limit)s characters; this one has %(length)s.", **sizes))
    return text


def check_room(user: User) -> None:
    if Memory.objects.filter(user=user).count() >= MOST_MEMORIES:
        message = phrase("Memory is full: it holds %(limit)s entries. Forget one first.", limit=MOST_MEMORIES)
        raise Conflict(message, code="memory_full")


@audit.atomic()
def remember(user: User, text: str) -> Memory:
    """Saving the same text again gives the first memory."""
    text = clean(text)
    User.objects.select_for_update(no_key=True).get(pk=user.pk)  # Two at once must not both take the last place.
    if same := Memory.objects.filter(user=user, text=text).first():
        return same
    check_room(user)
    memory = Memory.objects.create(user=user, text=text)
    audit.record("memory.saved", actor=user, target=memory)
    return memory


@audit.atomic()
def edit(memory: Memory, text: str) -> None:
    if Memory.objects.filter(pk=memory.pk).update(text=clean(text), updated_at=timezone.now()):
        audit.record("memory.edited", actor=memory.user, target=memory)


@audit.atomic()
def forget(memory: Memory) -> None:
    if Memory.objects.filter(pk=memory.pk).delete()[0]:
        audit.record("memory.forgotten", actor=memory.user, target=memory)
