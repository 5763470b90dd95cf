"""For what may be missed: metrics, traces, and nudges that a sweep makes up for. All are sent on commit."""

from django.dispatch import Signal

# run=Run. It is queued.
queued = Signal()
# run=Run. It has ended or begun to wait.
rested = Signal()
# call=ToolCall, again=bool. It has its result; `again` if that replaces an unknown outcome.
call_ended = Signal()
