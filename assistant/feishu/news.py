"""Turning what has happened in a conversation into cards. It reads the database alone, so it can be run at any time."""

from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.utils import translation
from django.utils.translation import gettext as _

from approvals.models import Approval, Status
from assistant.chat import notes
from assistant.chat.models import Conversation, Item, Kind, Run, State, ToolCall, Wait
from assistant.feishu import cards, outbox
from assistant.feishu.models import MESSAGE_PREFIX, Outgoing, Thread

# A card that is asked again changes its call before the transcript is told, and a crash can come between the two.
UNANNOUNCED = ToolCall.objects.filter(
    ~Exists(Outgoing.objects.filter(approval=OuterRef("approval"))),
    ended_at=None,
    wait=Wait.APPROVAL,
    approval__status=Status.PENDING,
)


class News(NamedTuple):
    key: str
    card: cards.Card
    approval: Approval | None = None


def threads_with_news() -> list[UUID]:
    behind = Q(conversation__last_seq__gt=F("seq")) | Q(pk__in=UNANNOUNCED.values("run__conversation"))
    return list(Thread.objects.filter(behind, link__user__is_active=True).values_list("pk", flat=True))


@transaction.atomic
def collect(conversation_id: UUID | str) -> None:
    # The conversation's lock comes first, as everywhere; it also keeps a deletion from missing our new rows.
    conversations = Conversation.objects.filter(pk=conversation_id).select_for_update(no_key=True)
    seq = conversations.values_list("last_seq", flat=True).first()
    threads = Thread.objects.filter(conversation__pk=conversation_id, link__user__is_active=True).select_related(
        "link__user"
    )
    thread = threads.select_for_update(of=["self"], no_key=True).first()
    if thread is None or seq is None:
        return
    unannounced = UNANNOUNCED.filter(run__conversation=thread.pk).values("item")
    changed = Item.objects.filter(Q(seq__gt=thread.seq) | Q(pk__in=unannounced), conversation=thread.pk)
    with translation.override(thread.link.user.last_language):
        for item in changed.filter(state=State.DONE).select_related("run", "call__approval"):
            for news in _news_of(item):
                card = news.card if item.run and _concerns_feishu(item.run) else None
                outbox.post(thread.link.open_id, news.key, card, thread=thread, approval=news.approval)
    Thread.objects.filter(pk=thread.pk).update(seq=seq)


def _concerns_feishu(run: Run) -> bool:
    """It was asked for there, or it reports a late outcome. What a person asks on the web is answered on the web."""
    root = run.root or run
    return root.client_message_id.startswith(MESSAGE_PREFIX) or not root.items.filter(kind=Kind.USER).exists()


def _news_of(item: Item) -> Iterator[News]:
    if item.kind == Kind.CALL:
        yield from _news_of_call(item.call, item.conversation_id)
    elif item.run is None or item.run.root_id:
        return  # What a sub-agent says is for its parent.
    elif item.kind == Kind.ASSISTANT:
        text = f"{item.text}\n\n{notes.footer(item)}".strip()
        for number, card in enumerate(cards.answer(text, item.conversation_id)):
            yield News(f"item:{item.pk}:{number}", card)
    elif item.kind == Kind.ERROR:
        yield News(f"item:{item.pk}:0", cards.pointer(item.error, item.conversation_id))


def _news_of_call(call: ToolCall, conversation_id: UUID) -> Iterator[News]:
    if call.wait == Wait.APPROVAL and (approval := call.approval) and approval.status == Status.PENDING:
        if approval.confirmed:
            yield News(f"confirmed:{approval.pk}", cards.waiting(approval), approval)
        else:
            yield News(f"approval:{approval.pk}", cards.approval(approval), approval)
    elif call.wait == Wait.CONNECTION:
        # Calls made together that lack the same thing share a card.
        need = [call.need["provider"], call.need["scopes"], call.need["reason"], call.approval_id]
        yield News(f"connect:{call.message_id}:{sha256(str(need).encode()).hexdigest()}", cards.connect(call.need))
    elif call.wait == Wait.TASK:
        text = _("The coding task has started. Follow it, and answer its questions, in Deputy.")
        yield News(f"task:{call.pk}", cards.pointer(text, conversation_id))
    elif call.download:
        link = cards.page("call_download", conversation_id, call.pk)
        yield News(f"download:{call.pk}", cards.note(call.download["filename"], _("Download from Deputy"), link))
