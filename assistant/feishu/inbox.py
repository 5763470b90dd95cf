"""What the bot does with a message. The webhook only stores it; a worker does the rest."""

from collections.abc import Iterator
from datetime import timedelta

import structlog
from celery import signature
from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals import outstanding
from approvals.audit import actions as audit
from approvals.base.errors import Problem
from approvals.base.queue import enqueue
from approvals.card import wording
from approvals.models import Approval, Status
from assistant.agent import actions as agent
from assistant.chat import runs, status
from assistant.chat.models import Run
from assistant.feishu import cards, linking, outbox
from assistant.feishu.cards import Card
from assistant.feishu.events import Message
from assistant.feishu.models import CHANNEL, MESSAGE_PREFIX, Incoming, Link, Thread

log = structlog.get_logger(__name__)

KEPT_FOR = timedelta(days=7)  # Must outlast events.OLDEST, or a replay would count again.


def accept(message: Message) -> None:
    if message.chat_type != "p2p":
        linking.burn(message.text)  # The whole group has seen it.
    elif message.sender_type == "user":
        fields = {"open_id": message.open_id, "text": message.text}
        if Incoming.objects.get_or_create(message_id=message.id, defaults=fields)[1]:
            enqueue(signature("assistant.feishu.tasks.handle"), message.open_id)


def handle_all(open_id: str) -> None:
    """One sender's messages, in the order they came."""
    while incoming := Incoming.objects.filter(open_id=open_id, handled=False).order_by("pk").first():
        with audit.atomic():
            # The WHERE clause is the lock; and if this worker dies, the message is unhandled again.
            if Incoming.objects.filter(pk=incoming.pk, handled=False).update(handled=True, text=""):
                _handle(incoming)


def forget_old() -> None:
    Incoming.objects.filter(handled=True, received_at__lt=timezone.now() - KEPT_FOR).delete()


def _handle(incoming: Incoming) -> None:
    link = Link.objects.filter(open_id=incoming.open_id, user__is_active=True).select_related("user").first()
    with translation.override((link and link.user.language) or "en"):
        try:
            with audit.atomic():
                reply = _from_user(link, incoming) if link else _from_stranger(incoming)
        except (OperationalError, InterfaceError):
            raise
        except Exception:  # Or this one message would block all that follow it.
            log.exception("feishu message not handled", message_id=incoming.message_id)
            reply = cards.note(_("Something went wrong, and your message was not taken. Please send it again."))
    if reply:
        outbox.post(incoming.open_id, f"reply:{incoming.message_id}", reply)


def _from_stranger(incoming: Incoming) -> Card:
    if not (digest := linking.digest_in(incoming.text)):
        text = gettext_noop(
            "First link this Feishu account: get a code on Deputy's Feishu page, and send it to me here."
        )
    elif not linking.may_guess(incoming.open_id):
        text = gettext_noop("Too many wrong codes. Wait 15 minutes, then get a new one.")
    elif link := linking.redeem(digest, incoming.open_id):
        with translation.override(link.user.last_language):
            text = _("Linked to the Deputy account of %(name)s (%(login)s). If that is not you, send /unlink.")
            return cards.note(f"{text % {'name': link.user, 'login': link.user.username}}\n\n{_help()}")
    else:
        Incoming.objects.filter(pk=incoming.pk).update(wrong_code=True)
        text = gettext_noop("That code is wrong or has expired. Get a new one, and send it to me here.")
    label = " / ".join(_in_each_language(gettext_noop("Get a code")))
    return cards.note("\n".join(_in_each_language(text)), label, cards.page("feishu"))


def _in_each_language(message: str) -> Iterator[str]:
    """Nothing tells which one a stranger reads."""
    for code, _name in settings.LANGUAGES:
        with translation.override(code):
            text = _(message)
        yield text


def _from_user(link: Link, incoming: Incoming) -> Card | None:
    if not incoming.text:
        return cards.note(_("I can only read text. Please send that as words, without pictures or files."))
    if linking.burn(incoming.text):
        return cards.note(_("This Feishu account is linked already. Send /unlink first, then get a new code."))
    if command := COMMANDS.get(incoming.text.lower()):
        return command(link)
    waiting = Approval.objects.filter(call__run__conversation=link.conversation_id, status=Status.PENDING)
    open_cards = list(waiting.values_list("pk", flat=True)) if link.conversation_id else []
    try:
        run = agent.send_message(
            link.user, incoming.text, link.conversation, MESSAGE_PREFIX + incoming.message_id, channel=CHANNEL
        )
    except agent.UseTheCard as refusal:
        card = status.own_card(refusal.run)
        text = _("Typing does not approve anything. Open the request in Deputy, and approve it there.")
        return cards.note(text, _("Review in Deputy"), card.link if card else "")
    except Problem as problem:
        busy = _("I am still working on your last message. Send this again when I have answered, or send /stop.")
        return cards.note(busy if problem.code == "conversation_busy" else problem.translated)
    Thread.objects.get_or_create(conversation_id=run.conversation_id, defaults={"link": link})
    Link.objects.filter(pk=link.pk).update(conversation=run.conversation_id)
    if cancelled := list(Approval.objects.filter(pk__in=open_cards, status=Status.CANCELLED).order_by("created_at")):
        # On the web the card itself changes. Here it stays as it was sent.
        heading = _("Your message came before you approved, so this is cancelled. Ask again if you still want it:")
        return cards.listed(heading, [wording.translated(approval.card.title) for approval in cancelled])
    return None


def _new(link: Link) -> Card:
    Link.objects.filter(pk=link.pk).update(conversation=None)
    return cards.note(_("Your next message starts a new conversation."))


def _stop(link: Link) -> Card:
    """The current answer; or, when there is none, all that earlier messages here have left to go on."""
    threads = link.threads.values("conversation")
    live = list(Run.objects.filter(runs.UNFINISHED, conversation__in=threads, root=None).distinct())
    current = [run for run in live if run.is_active and run.conversation_id == link.conversation_id]
    # In one order, since each conversation stays locked until the reply is stored.
    chosen = sorted(current or live, key=lambda run: run.conversation_id)
    for run in chosen:
        agent.stop(run)
    if any(status.open_calls(run).exists() for run in chosen):
        said = _("Stopped. One action was already under way; I will tell you how it ends.")
    else:
        said = _("Stopped.") if chosen else ""
    # A stopped chat's coding task is aborted only after this transaction.
    stopped = {reference for run in chosen for reference in run.calls.values_list("reference", flat=True)}
    entries = outstanding.listing(link.user).entries
    if left := [entry.about.title for entry in entries if entry.about.withdrawable and str(entry.id) not in stopped]:
        heading = (said + " " + _("This is still outstanding, and you can withdraw it in Deputy:")).strip()
        return cards.listed(heading, left, _("Open in Deputy"), cards.page("outstanding"))
    return cards.note(said or _("There is nothing to stop."))


def _unlink(link: Link) -> Card:
    linking.unlink(link.user, by=link.user)
    return cards.note(_("Unlinked. I will send nothing more here."))


def _help() -> str:
    return _("Ask me anything. /new starts a new conversation, /stop stops my work, and /unlink ends this link.")


COMMANDS = {"/new": _new, "/stop": _stop, "/unlink": _unlink, "/help": lambda link: cards.note(_help())}
