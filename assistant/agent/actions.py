"""What a person can do to a conversation's work. Every way in calls these."""

from contextlib import suppress
from uuid import UUID

from django.db import IntegrityError
from django.db.models import Q
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.audit import actions as audit
from approvals.base.errors import Conflict
from approvals.base.text import storable
from assistant.agent import admission, releasing
from assistant.chat import actions as conversations
from assistant.chat import runs, status
from assistant.chat.models import Conversation, Kind, Run, RunStatus, State
from assistant.chat.transcript import Transcript, changing
from assistant.identity.models import User
from assistant.llm import endpoints


class UseTheCard(Conflict):
    """A bare "yes" while a card waits. It approves nothing, and must not cancel the card either."""

    code = "use_the_card"

    def __init__(self, run: Run) -> None:
        super().__init__(_("Typing does not approve anything. Use the Approve button on the card."))
        self.run = run


def send_message(
    user: User,
    text: str,
    conversation: Conversation | None = None,
    client_message_id: str = "",
    channel: str = "chat",
    model: str = "",
) -> Run:
    """Start the run that answers a message. A repeated `client_message_id` gives the first run again.

    A `model` answers this message and the conversation's later ones.
    """
    text, client_message_id = storable(text), storable(client_message_id or "")
    admission.check_message(text, client_message_id)
    if earlier := _earlier(user, client_message_id):
        return earlier
    admission.check_sender(user)
    if model and not (conversation and conversation.model == model):
        model = endpoints.choose(endpoints.listed(user), model).name
    try:
        if conversation:
            return _start(conversation, text, client_message_id, model)
        with audit.atomic():
            conversation = conversations.create_conversation(user, conversations.title_from(text), channel)
            return _start(conversation, text, client_message_id, model)
    except (IntegrityError, Conflict):
        if earlier := _earlier(user, client_message_id):  # The same message, sent twice at once.
            return earlier
        raise
    except Conversation.DoesNotExist:
        raise Http404("There is no such conversation.") from None


def _start(conversation: Conversation, text: str, client_message_id: str, model: str) -> Run:
    with changing(conversation.pk, more=True) as transcript:
        _make_way(transcript, text)
        run = runs.start(transcript, conversation.user_id, client_message_id=client_message_id)
        transcript.add(Kind.USER, run, text=text)
        conversations.take_up(conversation, text, model)
    return run


def _earlier(user: User, client_message_id: str) -> Run | None:
    if not client_message_id:
        return None
    # The exclusion says nothing new, but lets the database use the partial index.
    return Run.objects.filter(~Q(client_message_id=""), user=user, client_message_id=client_message_id).first()


def _make_way(transcript: Transcript, text: str) -> None:
    run = runs.active_root(transcript)
    if run is None:
        return
    if status.shown_status(run) != RunStatus.WAITING:
        raise Conflict(_("The assistant is still answering. Wait for it, or stop it."), code="conversation_busy")
    if admission.is_bare_yes(text) and status.own_card(run):
        raise UseTheCard(run)
    releasing.move_on(transcript, run)


def stop(run: Run) -> Run:
    """Cancel the run, or the one that it is a part of. One that has ended stays as it is."""
    with suppress(Conversation.DoesNotExist), changing(run.conversation_id) as transcript:
        root = Run.objects.get(pk=run.root_id or run.pk)
        if root.is_active:
            releasing.stop(transcript, root, "the user stopped the run")
        run.refresh_from_db()
    return run


def retry(run: Run, model: str = "") -> Run:
    """Ask the model again after a failure or a stop. No tool call that has a result runs again."""
    admission.check_sender(run.user)
    with changing(run.conversation_id) as transcript:
        run.refresh_from_db()
        if run.status not in (RunStatus.FAILED, RunStatus.CANCELLED) or run != status.latest_run(run.conversation):
            raise Conflict(
                _("Only the latest run can be retried, after it failed or was stopped."), code="not_retryable"
            )
        if model:
            conversations.take_up(run.conversation, "", endpoints.choose(endpoints.listed(run.user), model).name)
        leftovers = Q(kind=Kind.ERROR) | Q(kind=Kind.ASSISTANT, calls=None)
        for item_id in run.items.filter(leftovers).exclude(state=State.DISCARDED).values_list("pk", flat=True):
            transcript.change(item_id, state=State.DISCARDED)
        # Its clock starts again too, so that the time until the user pressed Retry is not measured as Deputy's.
        runs.queue(run, error="", created_at=timezone.now(), ended_at=None, steps=0, work_seconds=0)
    return run


def delete_conversation(conversation: Conversation) -> None:
    """Its approvals and audit entries stay; those that nobody has claimed are cancelled."""
    with suppress(Conversation.DoesNotExist), changing(conversation.pk) as transcript:
        _stop_everything(transcript, "the conversation was deleted")
        audit.record("conversation.deleted", subject=conversation.user, target=conversation)
        Conversation.objects.filter(pk=conversation.pk).delete()


def stop_all_of(user: User) -> None:
    busy = Run.objects.filter(Q(ended_at=None) | Q(calls__isnull=False, calls__ended_at=None), user=user)
    conversation_ids: set[UUID] = set(busy.values_list("conversation_id", flat=True))
    for conversation_id in conversation_ids:
        with suppress(Conversation.DoesNotExist), changing(conversation_id) as transcript:
            _stop_everything(transcript, "the user's account was closed")


def _stop_everything(transcript: Transcript, why: str) -> None:
    roots = Run.objects.filter(conversation_id=transcript.id, root=None)
    for run in roots.filter(Q(ended_at=None) | Q(calls__isnull=False, calls__ended_at=None)).distinct():
        releasing.stop_calls(transcript, run, why, detached_too=True)
        if run.is_active:
            runs.end(transcript, run, RunStatus.CANCELLED)
