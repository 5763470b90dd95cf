"""Going on with the calls that waited for an account."""

from contextlib import suppress
from functools import partial

from django.db import transaction

from approvals import actions as approvals
from approvals.base.phrases import phrase
from assistant.agent import perform_approved
from assistant.chat import calls
from assistant.chat.models import Conversation, ToolCall, Wait
from assistant.identity import connections
from assistant.identity.models import User

WAITING = ToolCall.objects.filter(ended_at=None, wait=Wait.CONNECTION)
CONNECTED_ELSEWHERE = phrase("This waited for an account, which has since been connected for something else.")


def resume(user: User, provider: str, for_run: str = "") -> None:
    """A call that still lacks something will ask again, for just that."""
    _resume(list(WAITING.filter(run__user=user, need__provider=provider)), for_run)


def resume_overlooked() -> None:
    _resume([call for call in WAITING.select_related("run__user") if _need_not_wait(call)])


def _need_not_wait(call: ToolCall) -> bool:
    return connections.covers(
        call.run.user, call.need["provider"], call.need["scopes"], call.need.get("account_id", "")
    )


def _resume(waiting: list[ToolCall], for_run: str = "") -> None:
    for call_id in (call.pk for call in waiting):
        with (
            suppress(ToolCall.DoesNotExist, Conversation.DoesNotExist),
            calls.changing_call(call_id) as (transcript, call),
        ):
            if call.wait != Wait.CONNECTION:
                continue
            if call.approval is None:
                calls.start_over(transcript, call)
            elif for_run == str(call.run_id):
                calls.wait(transcript, call, Wait.APPROVAL)
                transaction.on_commit(partial(perform_approved.BACKLOG.dispatch, call.run.user_id))
            elif _need_not_wait(call):
                # Whoever connects for another purpose may have forgotten this action, or changed their mind.
                calls.wait(transcript, call, Wait.APPROVAL)
                approvals.ask_again(call.approval, CONNECTED_ELSEWHERE)
            elif connections.covers(call.run.user, call.need["provider"], call.need["scopes"]):
                calls.update(transcript, call, need={**call.need, "reason": "account"})
