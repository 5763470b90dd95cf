"""Taking a message: whether it is allowed, and storing it with the run that answers it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import limits
import structlog
from django.conf import settings
from django.db import IntegrityError
from django.db.models import Q
from django.http import Http404
from django.utils.translation import gettext as _
from redis import RedisError

from approvals.audit import actions as audit
from approvals.base.errors import Conflict, Forbidden, Invalid, Problem, TooLarge, TooMany
from approvals.base.text import storable
from assistant.agent.cancel_run import supersede_run
from assistant.chat import actions as conversations
from assistant.chat import handles, runs, status, usage
from assistant.chat.models import Conversation, Kind, Run, RunStatus
from assistant.chat.transcript import Transcript, changing
from assistant.files import actions as files
from assistant.identity.models import User
from assistant.llm import endpoints

log = structlog.get_logger(__name__)

MESSAGE_LIMIT = 100_000
ASSENT = (
    r"y|yes|yep|yeah|ok|okay|sure|confirm(?:ed)?|approved?|i approve|go ahead|do it|send(?: it)?|proceed|please|lgtm"
    r"|确认|确定|是的?|好的?|可以|同意|批准|发送|发吧|行|对|👍"
)
BARE_YES = re.compile(rf"(?:(?:{ASSENT})[\s,.!，。！]*){{1,3}}", re.IGNORECASE)


class UseTheCard(Conflict):
    """A bare "yes" while a card waits. It approves nothing, and must not cancel the card either."""

    code = "use_the_card"

    def __init__(self, run: Run) -> None:
        super().__init__(_("Typing does not approve anything. Use the Approve button on the card."))
        self.run = run


class Message(NamedTuple):
    text: str
    client_message_id: str
    model: str
    file_ids: Sequence[str]


def send_message(
    user: User,
    text: str,
    conversation: Conversation | None = None,
    client_message_id: str = "",
    channel: str = "chat",
    model: str = "",
    file_ids: Sequence[str] = (),
) -> Run:
    """Start the run that answers a message. A repeated `client_message_id` gives the first run again.

    A `model` answers this message and the conversation's later ones.
    """
    text, client_message_id = storable(text), storable(client_message_id or "")
    check_message(text, client_message_id)
    # Nothing is looked up first: constraints refuse the rare repeated id, and a second active run.
    try:
        check_sender(user)
        if model and not (conversation and conversation.model == model):
            model = endpoints.choose(endpoints.listed(user), model).name
        message = Message(text, client_message_id, model, file_ids)
        if conversation:
            return _add_to(conversation, message)
        with audit.atomic():
            conversation = conversations.create_conversation(user, conversations.title_from(text), channel)
            return _store(Transcript(conversation.pk), conversation, message)
    except (IntegrityError, Problem):
        if earlier := _earlier(user, client_message_id):
            return earlier
        raise
    except Conversation.DoesNotExist:
        raise Http404("There is no such conversation.") from None


def _add_to(conversation: Conversation, message: Message) -> Run:
    with suppress(IntegrityError), changing(conversation.pk, more=True) as transcript:
        return _store(transcript, conversation, message)
    with changing(conversation.pk, more=True) as transcript:
        _make_way(transcript, message.text)  # Undone again if the id turns out to be a repeated one.
        return _store(transcript, conversation, message)


def _store(transcript: Transcript, conversation: Conversation, message: Message) -> Run:
    run = runs.start(transcript, conversation.user_id, client_message_id=message.client_message_id)
    details = {"files": _attach(transcript, conversation.user, message.file_ids)} if message.file_ids else {}
    transcript.add(Kind.USER, run, text=message.text, details=details)
    conversations.take_up(conversation, message.text, message.model)
    return run


def _attach(transcript: Transcript, user: User, file_ids: Sequence[str]) -> list[dict[str, Any]]:
    described = [
        {"id": str(file.pk), "handle": files.as_thing(file), "name": file.name, "size": file.size}
        | {"is_image": bool(file.image_type)}
        for file in files.attach(user, transcript.id, file_ids)
    ]
    return list(handles.shorten(transcript, described))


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
    if is_bare_yes(text) and status.own_card(run):
        raise UseTheCard(run)
    supersede_run(transcript, run)


def check_message(text: str, client_message_id: str) -> None:
    if not text.strip():
        raise Invalid(_("The message is empty."))
    if len(text) > MESSAGE_LIMIT:
        message = _("A message can have at most 100,000 characters; this one has %(length)s.")
        raise TooLarge(message % {"length": f"{len(text):,}"})
    if len(client_message_id) > 200:
        raise Invalid("client_message_id can have at most 200 characters.")


def check_sender(user: User) -> None:
    if not user.is_active:
        raise Forbidden(_("This account is closed."))
    if refusal := usage.refusal(user.pk):
        raise TooMany(refusal, code="budget_exhausted")
    rate = limits.RateLimitItemPerMinute(settings.DEPUTY_MESSAGES_PER_MINUTE)
    try:
        allowed = _limiter().hit(rate, "messages", str(user.pk), user.date_joined.isoformat())
    except RedisError as error:  # Messages are taken while Redis is away; a sweep starts their runs.
        log.warning("rate limit not checked", error=type(error).__name__)
        return
    if not allowed:
        message = _("You can send %(limit)d messages a minute. Wait a moment.")
        raise TooMany(message % {"limit": rate.amount}, code="rate_limited")


def is_bare_yes(text: str) -> bool:
    return len(text) < 60 and bool(BARE_YES.fullmatch(text.strip()))


@cache
def _limiter() -> limits.strategies.RateLimiter:
    options = {"socket_connect_timeout": 1, "socket_timeout": 1} if settings.REDIS_URL else {}
    storage = limits.storage.storage_from_string(settings.REDIS_URL or "memory://", **options)
    return limits.strategies.MovingWindowRateLimiter(storage)
