"""Nudges. They only make cards arrive sooner than the sweep would send them."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.dispatch import receiver

from approvals import signals as approval_signals
from approvals.base.queue import enqueue
from approvals.models import Approval
from assistant.chat import signals as chat_signals
from assistant.chat.models import Conversation, Run
from assistant.feishu import tasks
from assistant.feishu.models import CHANNEL, Thread


@receiver(chat_signals.rested)
def run_rested(run: Run, **kwargs: Any) -> None:
    with suppress(Conversation.DoesNotExist):  # The run may have ended with its conversation's deletion.
        if run.conversation.channel == CHANNEL:
            _nudge(pk=run.conversation_id)


@receiver(approval_signals.changed)
def approval_changed(approval: Approval, **kwargs: Any) -> None:
    _nudge(conversation__runs__calls__approval=approval)


def _nudge(**which: object) -> None:
    if settings.DEPUTY_FEISHU_APP_ID:
        for conversation_id in Thread.objects.filter(**which).values_list("pk", flat=True):
            enqueue(tasks.collect, conversation_id)
