"""The changes of a tool call's status. Waiting is one mechanism, whatever the call waits for."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from approvals.base.text import storable
from assistant.chat import runs, signals
from assistant.chat.models import CallStatus, Conversation, Kind, ToolCall, Wait
from assistant.chat.transcript import Transcript, changing

RESULT_LIMIT = 30_000


@contextmanager
def changing_call(call_id: UUID | str) -> Iterator[tuple[Transcript, ToolCall]]:
    """Lock the call's conversation, and give the call as it then stands."""
    conversation_id = ToolCall.objects.values_list("run__conversation_id", flat=True).get(pk=call_id)
    with changing(conversation_id) as transcript:
        yield transcript, ToolCall.objects.select_related("run").get(pk=call_id)


def update(transcript: Transcript, call: ToolCall, **fields: Any) -> None:
    for name, value in fields.items():
        setattr(call, name, value)
    call.save(update_fields=fields)
    transcript.change(call.item_id)


def wait(transcript: Transcript, call: ToolCall, wait: Wait, **fields: Any) -> None:
    update(transcript, call, status=CallStatus.WAITING, wait=wait, **fields)


def close(transcript: Transcript, call: ToolCall, status: CallStatus, result: str, **fields: Any) -> None:
    """Give a call its result, and no more."""
    again = not call.is_open
    fields |= {"status": status, "result": cut_result(storable(result)), "ended_at": timezone.now()}
    update(transcript, call, wait="", need={}, progress="", **fields)
    transaction.on_commit(partial(signals.call_ended.send_robust, ToolCall, call=call, again=again))


def end(transcript: Transcript, call: ToolCall, status: CallStatus, result: str, **fields: Any) -> None:
    """Give a call its result, and let the conversation go on from there."""
    close(transcript, call, status, result, **fields)
    if call.detached:
        give_notice(transcript, call)
    else:
        runs.wake(call.run)


def give_notice(transcript: Transcript, call: ToolCall) -> None:
    transcript.add(Kind.NOTICE, None, about=call, text=call.result)
    runs.follow_up(transcript, call.run.user_id)


def finish(call_id: UUID | str, result: str, *, succeeded: bool = True) -> bool:
    """End a call whose work went on elsewhere. Gives False if it has already ended, or is gone."""
    try:
        with changing_call(call_id) as (transcript, call):
            if not call.is_open:
                return False
            end(transcript, call, CallStatus.SUCCEEDED if succeeded else CallStatus.FAILED, as_data(result))
            return True
    except (ToolCall.DoesNotExist, Conversation.DoesNotExist):
        return False


def as_data(text: str) -> str:
    """Mark text that others wrote. It cannot close the mark itself; in JSON, the escape even means the same."""
    inside = text.replace("</data", "<\\/data")
    return f"<data>{_cut(inside, RESULT_LIMIT - len('<data></data>'))}</data>"


def unmarked(result: str) -> str:
    """A result without the marks that tell the model it is data."""
    before, mark, rest = result.partition("<data>")
    inside, end, after = rest.rpartition("</data>")
    return before + inside.replace("<\\/data", "</data") + after if mark and end else result


def cut_result(result: str, limit: int = RESULT_LIMIT) -> str:
    """A mark that the cut leaves open is closed, or all that follows would count as data."""
    if len(result) <= limit:
        return result
    short = _cut(result, limit - len("</data>"))
    return short + "</data>" if short.rfind("<data>") > short.rfind("</data>") else short


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    notice = f"\n[Cut here: the whole was {len(text):,} characters. Ask for less at a time.]"
    return text[: max(limit - len(notice), 0)] + notice
