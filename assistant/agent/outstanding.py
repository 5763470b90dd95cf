"""The calls that wait for an account, in the list of what is outstanding."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals.base.errors import Conflict
from approvals.models import Approval
from approvals.outstanding import Description, Source
from approvals.waiting import Wait
from assistant.agent import actions
from assistant.agent.await_connection import WAITING
from assistant.chat.models import Run, ToolCall
from assistant.identity import connections, providers

# Those with an approval are listed as that approval.
UNASKED = WAITING.filter(approval=None).select_related("run").order_by("item_id")


def missing_connection(approval: Approval) -> Wait | None:
    call = WAITING.filter(approval=approval).select_related("run").first()
    return _wait(call) if call else None


def _wait(call: ToolCall) -> Wait:
    need, chat = call.need, reverse("conversation", args=[call.run.conversation_id])
    names = {"service": providers.get(need["provider"]).label}
    path = connections.connect_path(need["provider"], need["scopes"], chat, need["reason"], str(call.run_id))
    sentence = _("Waiting for %(service)s to be connected.") % names
    return Wait("connection", sentence, button=_("Connect and go on"), path=path)


def _runs_of(user: Any) -> QuerySet[Run]:
    return Run.objects.filter(user=user, pk__in=UNASKED.values("run")).select_related("conversation")


def _describe(run: Run) -> Description:
    call = UNASKED.filter(run=run).first()
    wait = _wait(call) if call else Wait("turn", _("It is about to go on."))
    return Description(_("Chat"), run.conversation.title, wait, reverse("conversation", args=[run.conversation_id]))


def _withdraw(user: Any, id: UUID) -> None:
    run = get_object_or_404(Run, pk=id, user=user)
    if not run.is_active:
        raise Conflict(_("That chat has already gone on, or was stopped."), code="already_settled")
    actions.stop(run)


SOURCE = Source("chat", _runs_of, _describe, _withdraw, obeys_stop_switch=False)
