"""What the agent does when the layers below it have news."""

from typing import Any

from django.dispatch import receiver

from approvals import owners
from approvals.base.queue import enqueue
from approvals.models import Approval
from assistant.agent import actions, asking, catalog, connecting, tasks
from assistant.chat import signals as chat_signals
from assistant.chat.models import Conversation, Run, ToolCall
from assistant.chat.transcript import changing
from assistant.identity import signals as identity_signals
from assistant.identity.models import User


def lock_conversation(approval: Approval) -> None:
    """An approval changes only under its conversation's lock, so an edit and a new message take turns."""
    conversation = ToolCall.objects.filter(approval=approval.pk).values("run__conversation")
    list(Conversation.objects.filter(pk__in=conversation).select_for_update(no_key=True).values_list("pk"))


def follow_replacement(old: Approval, new: Approval) -> None:
    ToolCall.objects.filter(approval=old).update(approval=new)
    redraw_card(new)


def redraw_card(approval: Approval) -> None:
    for item_id, conversation_id in ToolCall.objects.filter(approval=approval).values_list("item", "run__conversation"):
        with changing(conversation_id) as transcript:
            transcript.change(item_id)


owners.register(
    asking.OWNER,
    actions=catalog.actions,
    lock=lock_conversation,
    settled=lambda approval: enqueue(tasks.settle, approval.pk),
    replaced=follow_replacement,
    changed=redraw_card,
    rebuild=asking.rebuild,
)


@receiver(chat_signals.queued)
def run_queued(run: Run, **kwargs: Any) -> None:
    enqueue(tasks.advance, run.pk)


@receiver(identity_signals.connected)
def account_connected(user: User, provider: str, **kwargs: Any) -> None:
    for approval_id in connecting.resume(user, provider):
        enqueue(tasks.settle, approval_id)


@receiver(identity_signals.offboarded)
def user_offboarded(user: User, **kwargs: Any) -> None:
    actions.stop_all_of(user)
