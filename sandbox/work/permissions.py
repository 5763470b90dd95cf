"""opencode's permission requests: asking people, passing their answers on, and noticing one that was got round."""

from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from approvals.base.phrases import phrase
from sandbox import decisions, journal
from sandbox.errors import TaskFailed
from sandbox.models import Decision, Kind, Status, Verdict
from sandbox.opencode import prompts
from sandbox.opencode.client import Opencode
from sandbox.opencode.narration import call_of
from sandbox.work.stretch import Stretch

DROPPED = phrase("The agent no longer asks for this.")
FORGED = phrase("Something in the sandbox approved a step that no person had approved.")
MAX_DECISIONS = 2000
MAX_OPEN = 25
MAX_SHOWN = 500_000


class Permissions:
    def __init__(self, stretch: Stretch, opencode: Opencode) -> None:
        self.stretch, self.opencode = stretch, opencode
        self.all = Decision.objects.filter(task=stretch.task, kind=Kind.TOOL)

    def asked(self, request: dict[str, Any]) -> None:
        if self.all.filter(key=request["id"]).exists():  # Every attachment reads the waiting requests again.
            return
        if self.stretch.task.phase != Status.EXECUTING and request["permission"] in ("bash", "edit"):
            drafting = self.stretch.task.plugin and request["permission"] == "edit" and _is_draft(request)
            if not drafting:
                self._reply(request["id"], prompts.NOT_WHILE_PLANNING)
                return
        tool = request.get("tool") or {}
        question = decisions.Question.for_tool(
            self.stretch.task, request, call_of(tool.get("messageID"), tool.get("callID"))
        )
        if len(question.preview.body) > MAX_SHOWN:
            self._reply(request["id"], "This is too long to show to a person. Do it in smaller steps.")
            return
        if self.all.count() >= MAX_DECISIONS or self.all.filter(verdict=Verdict.OPEN).count() >= MAX_OPEN:
            raise TaskFailed(
                phrase(
                    "It asked for more than %(max_open)s permissions at once, or %(max_decisions)s in all.",
                    max_open=MAX_OPEN,
                    max_decisions=f"{MAX_DECISIONS:,}",
                )
            )
        with self.stretch.locked() as row:
            decisions.ask(row, question)

    def replied(self, request_id: str, reply: str) -> None:
        decision = self.all.filter(key=request_id).last()
        if reply == "reject":
            self._drop(decision)
        elif reply != "once" or decision is None or decision.verdict != Verdict.ALLOWED:
            self._forged()

    def finished(self, call: str, status: str) -> None:
        """A reply is not replayed to a worker that attaches later, but a step that has run shows that there was one."""
        latest = {decision.key: decision for decision in self.all.filter(call=call)}
        for decision in latest.values():
            if status == "completed" and decision.verdict != Verdict.ALLOWED:
                self._forged()
            self._drop(decision)

    def deliver(self, decision: Decision) -> bool:
        """Tell opencode. A second reply is harmless, so one that a crash may have cut off is simply sent again."""
        if decision.verdict == Verdict.ALLOWED:
            self._reply(decision.key)
        elif self.all.filter(delivered=False, verdict__in=[Verdict.OPEN, Verdict.APPROVED, Verdict.ALLOWED]).exists():
            return False  # One rejection makes opencode reject all that wait, so rejections go last.
        else:
            self._reply(decision.key, prompts.refusal(decision.feedback))
        return True

    def _reply(self, request_id: str, refusal: str = "") -> None:
        reply = {"reply": "reject", "message": refusal} if refusal else {"reply": "once"}
        self.opencode.call("POST", f"/permission/{quote(request_id, safe='')}/reply", reply, missing_ok=True)

    def _drop(self, decision: Decision | None) -> None:
        if decision and decision.verdict in (Verdict.OPEN, Verdict.APPROVED):
            with self.stretch.locked() as row:
                decisions.withdraw(decision, DROPPED)
                decisions.show_waiting(row)

    def _forged(self) -> None:
        journal.record("sandbox.forged_approval", self.stretch.task, outcome="failed")
        raise TaskFailed(FORGED)


def _is_draft(request: dict[str, Any]) -> bool:
    """oh-my-opencode's planner keeps its notes in a folder of its own, which no patch includes."""
    paths = [PurePosixPath(pattern).parts for pattern in request["patterns"]]
    return all(parts[:1] == (".omo",) and ".." not in parts for parts in paths)
