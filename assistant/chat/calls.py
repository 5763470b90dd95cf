"""The moves of a tool call that `states` allows. Waiting is one mechanism, whatever the call waits for."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from approvals.base.text import storable
from assistant.chat import runs, signals, states
from assistant.chat.models import CallStatus, Conversation, Kind, ToolCall, Wait
from assistant.chat.transcript import Transcript, changing
from assistant.tools.results import as_data, cut_result


@contextmanager
def changing_call(call_id: UUID | str) -> Iterator[tuple[Transcript, ToolCall]]:
    """Lock the call's conversation, and give the call as it then stands."""
    conversation_id = ToolCall.objects.values_list("run__conversation_id", flat=True).get(pk=call_id)
    with changing(conversation_id) as transcript:
        yield transcript, ToolCall.objects.select_related("run").get(pk=call_id)


def update(transcript: Transcript, call: ToolCall, **fields: Any) -> None:
    """Store columns other than the status."""
    for name, value in fields.items():
        setattr(call, name, value)
    call.save(update_fields=fields)
    transcript.change(call.item_id)


def start(transcript: Transcript, call: ToolCall, topic: str = "") -> None:
    _move(transcript, call, CallStatus.RUNNING, topic=topic)


def wait(transcript: Transcript, call: ToolCall, wait: Wait, **fields: Any) -> None:
    _move(transcript, call, CallStatus.WAITING, wait=wait, **fields)


def start_over(transcript: Transcript, call: ToolCall) -> None:
    """What it waited for is there, so its run makes the call again."""
    _move(transcript, call, CallStatus.PENDING)
    runs.wake(call.run)


def store_result(transcript: Transcript, call: ToolCall, status: CallStatus, result: str, **fields: Any) -> None:
    """For the worker that drives the call's run, and for whoever ends that run."""
    again = not call.is_open
    _move(transcript, call, status, result=cut_result(storable(result)), progress="", ended_at=timezone.now(), **fields)
    transaction.on_commit(partial(signals.call_ended.send_robust, ToolCall, call=call, again=again))


def deliver_result(transcript: Transcript, call: ToolCall, status: CallStatus, result: str, **fields: Any) -> None:
    """For anyone else: store the result, and let the conversation go on from there."""
    store_result(transcript, call, status, result, **fields)
    if call.detached:
        give_notice(transcript, call)
    else:
        runs.wake(call.run)


def give_notice(transcript: Transcript, call: ToolCall) -> None:
    transcript.add(Kind.NOTICE, None, about=call, text=call.result)
    runs.follow_up(transcript, call.run.user_id)


def deliver_task_result(
    call_id: UUID | str, result: str, *, succeeded: bool = True, stopped: bool = False, **fields: Any
) -> bool:
    """For work that went on elsewhere. Gives False if the call has its result already, or is gone."""
    status = CallStatus.CANCELLED if stopped else CallStatus.SUCCEEDED if succeeded else CallStatus.FAILED
    with suppress(ToolCall.DoesNotExist, Conversation.DoesNotExist), changing_call(call_id) as (transcript, call):
        if call.is_open:
            deliver_result(transcript, call, status, as_data(result), **fields)
            return True
    return False


finish = deliver_task_result  # The name that extensions know.


def _move(transcript: Transcript, call: ToolCall, status: CallStatus, **fields: Any) -> None:
    states.move(call, status, **{"wait": "", "need": {}, **fields})
    transcript.change(call.item_id)
