"""What a person can do to a conversation's work. Every way in calls these."""

from contextlib import suppress
from uuid import UUID

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.audit import actions as audit
from approvals.base.errors import Conflict
from assistant.agent import catalog
from assistant.agent.cancel_run import DELETED, OFFBOARDED, STOPPED, Cause, cancel_run
from assistant.agent.send_message import UseTheCard, check_sender, send_message
from assistant.chat import actions as conversations
from assistant.chat import runs, status
from assistant.chat.models import CallStatus, Conversation, Kind, Run, RunStatus, State, ToolCall
from assistant.chat.transcript import Transcript, changing
from assistant.identity.models import User
from assistant.llm import endpoints

__all__ = ["UseTheCard", "answer_again", "delete_conversation", "retry", "send_message", "stop", "stop_all_of"]


def stop(run: Run) -> Run:
    """Cancel the run, or the one that it is a part of. Of one that has ended, only what it left to go on."""
    with suppress(Conversation.DoesNotExist), changing(run.conversation_id) as transcript:
        root = Run.objects.get(pk=run.root_id or run.pk)
        if root.is_active:
            runs.give_back_notices(root)
        cancel_run(transcript, root, STOPPED)
        runs.follow_up(transcript, root.user_id)
        run.refresh_from_db()
    return run


def retry(run: Run, model: str = "") -> Run:
    """Ask the model again after a failure or a stop. No tool call that has a result runs again."""
    check_sender(run.user)
    with changing(run.conversation_id) as transcript:
        run.refresh_from_db()
        if run.status not in (RunStatus.FAILED, RunStatus.CANCELLED) or run != status.latest_run(run.conversation):
            raise Conflict(
                _("Only the latest run can be retried, after it failed or was stopped."), code="not_retryable"
            )
        _ask_model_again(transcript, run, model)
    return run


def answer_again(run: Run, model: str = "") -> Run:
    """Replace the last answer. A run that has asked for an action, or has told of one, can ask for no other."""
    check_sender(run.user)
    with changing(run.conversation_id) as transcript:
        run.refresh_from_db()
        if run.status != RunStatus.COMPLETED or run.direct or run != status.latest_run(run.conversation):
            raise Conflict(_("Only the last answer can be given again, once it is finished."), code="not_last_answer")
        if _has_had_actions(run):
            runs.update(run, may_act=False)
        _ask_model_again(transcript, run, model)
    return run


def _has_had_actions(run: Run) -> bool:
    guarded = [action.name for action in catalog.actions(run.user) if action.guarded]
    done = Q(name__in=guarded, status__in=[CallStatus.SUCCEEDED, CallStatus.UNKNOWN])  # Retention removes approvals.
    asked = ToolCall.objects.filter(Q(run=run) | Q(run__root=run), Q(approval__isnull=False) | done)
    return asked.exists() or run.items.filter(kind=Kind.NOTICE).exists()


def _ask_model_again(transcript: Transcript, run: Run, model: str) -> None:
    if model:
        conversations.take_up(run.conversation, "", endpoints.choose(endpoints.listed(run.user), model).name)
    leftovers = Q(kind=Kind.ERROR) | Q(kind=Kind.ASSISTANT, calls=None)
    for item_id in run.items.filter(leftovers).exclude(state=State.DISCARDED).values_list("pk", flat=True):
        transcript.change(item_id, state=State.DISCARDED)
    # Its clock starts again too, so that the time until the user's click is not measured as Deputy's.
    runs.queue(run, error="", created_at=timezone.now(), ended_at=None, steps=0, work_seconds=0)


def delete_conversation(conversation: Conversation) -> None:
    """Its approvals and audit entries stay; those that nobody has claimed are cancelled."""
    with suppress(Conversation.DoesNotExist), changing(conversation.pk) as transcript:
        _cancel_runs(transcript, DELETED)
        audit.record("conversation.deleted", subject=conversation.user, target=conversation)
        Conversation.objects.filter(pk=conversation.pk).delete()


def stop_all_of(user: User, by: User | None = None) -> None:
    """The agent's part of an offboarding."""
    busy = Run.objects.filter(runs.UNFINISHED, user=user)
    conversation_ids: set[UUID] = set(busy.values_list("conversation_id", flat=True))
    for conversation_id in conversation_ids:
        with suppress(Conversation.DoesNotExist), changing(conversation_id) as transcript:
            _cancel_runs(transcript, OFFBOARDED)


def _cancel_runs(transcript: Transcript, cause: Cause) -> None:
    roots = Run.objects.filter(conversation_id=transcript.id, root=None)
    for run in roots.filter(runs.UNFINISHED).distinct():
        cancel_run(transcript, run, cause)
