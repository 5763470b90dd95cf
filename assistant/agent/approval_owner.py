"""The agent as the owner of the approvals that it asks for."""

from django.db import transaction

from approvals import outstanding, owners
from approvals.models import Approval, Status
from assistant.agent import catalog, perform_approved, request_approval
from assistant.agent.outstanding import SOURCE, missing_connection
from assistant.chat.models import Conversation, ToolCall
from assistant.chat.transcript import changing


def lock_conversation(approval: Approval) -> None:
    """An approval changes only under its conversation's lock, so an edit and a new message take turns."""
    conversation = ToolCall.objects.filter(approval=approval.pk).values("run__conversation")
    list(Conversation.objects.filter(pk__in=conversation).select_for_update(no_key=True).values_list("pk"))


def act_on_decision(approval: Approval) -> None:
    backlog = perform_approved.BACKLOG
    if approval.status == Status.APPROVED:
        # The vote stands even if this fails: the row then waits for the sweep.
        transaction.on_commit(lambda: backlog.dispatch(approval.requester_id), robust=True)
    else:
        backlog.send(approval.pk)  # Only to be reported, which is quick and so waits for no turn.


def follow_replacement(old: Approval, new: Approval) -> None:
    ToolCall.objects.filter(approval=old).update(approval=new)
    redraw_card(new)


def redraw_card(approval: Approval) -> None:
    for item_id, conversation_id in ToolCall.objects.filter(approval=approval).values_list("item", "run__conversation"):
        with changing(conversation_id) as transcript:
            transcript.change(item_id)


owners.register(
    request_approval.OWNER,
    actions=catalog.actions,
    lock=lock_conversation,
    settled=act_on_decision,
    replaced=follow_replacement,
    changed=redraw_card,
    rebuild=request_approval.rebuild,
    obstacle=missing_connection,
)
outstanding.register("chat", SOURCE)
