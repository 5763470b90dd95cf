"""The agent as the owner of the approvals that it asks for."""

from functools import partial

from django.db import transaction
from django.utils.translation import gettext as _

from approvals import outstanding, owners
from approvals.base.errors import Conflict, Unavailable
from approvals.models import Approval, Status
from approvals.preview import Attachment
from assistant.agent import catalog, perform_approved, request_approval
from assistant.agent.outstanding import SOURCE, missing_connection
from assistant.chat.models import Conversation, ToolCall
from assistant.chat.transcript import changing
from assistant.files.models import File
from assistant.identity import connections
from assistant.identity.errors import NeedsConnection, OutcomeUnknown, ServiceError
from assistant.tools import ToolError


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


def act_at_own_click(hook: str, approval: Approval) -> None:
    call = ToolCall.objects.select_related("run").filter(approval=approval).first()
    if call is None:
        raise Conflict(_("That is no longer possible, as its chat has been deleted."), code="not_undoable")
    try:
        tool, context, args = request_approval.prepare(approval, call, approval.arguments)
        getattr(tool, hook)(context, args)
    except NeedsConnection as need:
        refusal = Conflict(_("Deputy needs your permission for that first."), code="needs_connection")
        refusal.url = connections.connect_url(need.provider, need.scopes, reason=need.reason)
        raise refusal from None
    except ToolError as error:
        raise Conflict(error) from None
    except (ServiceError, OutcomeUnknown) as error:
        raise Unavailable(error) from None


def attached_content(approval: Approval, attachment: Attachment) -> bytes | None:
    file = File.objects.filter(pk=attachment.reference, user=approval.requester_id).first()
    return file.checked_content(attachment.sha256) if file else None


owners.register(
    request_approval.OWNER,
    actions=catalog.actions,
    lock=lock_conversation,
    settled=act_on_decision,
    replaced=follow_replacement,
    changed=redraw_card,
    rebuild=request_approval.rebuild,
    obstacle=missing_connection,
    takes_changes=True,
    undo=partial(act_at_own_click, "undo"),
    save_draft=partial(act_at_own_click, "save_draft"),
    attachment=attached_content,
)
outstanding.register("chat", SOURCE)
