"""A run's end, and who goes on from it: the parent of a sub-agent, or a run for notices that came meanwhile."""

from assistant.agent import cancel_run
from assistant.chat import calls, runs, status
from assistant.chat.models import CallStatus, Run, RunStatus, ToolCall
from assistant.chat.transcript import Transcript
from assistant.tools.results import as_data


def complete(transcript: Transcript, run: Run) -> None:
    runs.end(transcript, run, RunStatus.COMPLETED)
    if run.root_id is None:
        runs.follow_up(transcript, run.user_id)
    else:
        answer = f"The sub-agent finished, and says: {as_data(status.response(run)[:20_000])}"
        _report(transcript, run, CallStatus.SUCCEEDED, answer)


def fail(transcript: Transcript, run: Run, error: str) -> None:
    cancel_run.cancel_calls(transcript, run, cancel_run.FAILED)
    runs.end(transcript, run, RunStatus.FAILED, error)
    if run.root_id is None:
        runs.follow_up(transcript, run.user_id)
    else:
        _report(transcript, run, CallStatus.FAILED, f"The sub-agent failed: {error}")


def _report(transcript: Transcript, child: Run, outcome: CallStatus, result: str) -> None:
    call = ToolCall.objects.select_related("run").get(child=child)
    if call.is_open:
        calls.deliver_result(transcript, call, outcome, result + cancel_run.actions_of(child))
