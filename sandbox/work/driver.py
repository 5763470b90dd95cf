"""Following opencode through a task's turns.

Its events are never replayed, but its messages and waiting requests can be read at any time. So every attachment
begins by reading those, and coming back after a person's decision is the same as coming back after a crash.
"""

import time
from typing import Any
from urllib.parse import quote

from approvals.base.phrases import phrase
from sandbox import decisions, journal
from sandbox.errors import TaskFailed
from sandbox.models import Decision, Kind, Status, Task, Verdict
from sandbox.opencode import launch, prompts
from sandbox.opencode.client import Opencode
from sandbox.opencode.narration import MAX_TEXT, Narration
from sandbox.work.permissions import Permissions
from sandbox.work.stretch import Stretch

TELL_SECONDS = 0.25
LOOK_AGAIN_SECONDS = 15
MAX_EVENTS = 50_000
MAX_MODEL_ATTEMPTS = 5
TURN = "deputyTurn"

JSON = dict[str, Any]


class Driver:
    def __init__(self, stretch: Stretch, opencode: Opencode) -> None:
        self.stretch, self.opencode = stretch, opencode
        self.permissions = Permissions(stretch, opencode)
        self.narration = Narration(stretch.task.events.all())
        self.prompted = 0  # The turn that this attachment has sent, which opencode stores a moment later.
        self.told_at = self.looked_at = time.monotonic()

    @property
    def task(self) -> Task:
        return self.stretch.task

    def run(self) -> None:
        """Return when only a person can move the task on. Its end is an exception from `Stretch`."""
        try:
            if self.task.session:
                self._look()
            else:
                self._open_session()
            while self._step():
                pass
        finally:
            self._tell()

    def _step(self) -> bool:
        events = self.opencode.events()
        for event in events:
            self._handle(event["type"], event["properties"])
        if time.monotonic() - self.looked_at > LOOK_AGAIN_SECONDS:
            self._look()
        if events and time.monotonic() - self.told_at < TELL_SECONDS:
            return True
        self._tell()
        self._deliver()
        return self.task.needs_a_worker()

    def _open_session(self) -> None:
        session = self.opencode.call("POST", "/session", launch.session(self.task))
        with self.stretch.locked() as row:
            journal.change(row, session=quote(session["id"], safe="")[:100], status=row.phase)
            journal.emit(row, "opencode_ready", agent=launch.agent(row))
            if row.phase == Status.EXECUTING:
                journal.emit(row, "execution_started")
        self._prompt()

    def _prompt(self) -> None:
        task, self.prompted = self.task, self.task.turn
        part = {"type": "text", "text": task.prompt, "metadata": {TURN: task.turn}}
        model = {"providerID": "broker", "modelID": task.spec.opencode_profile.model}
        body = {"agent": launch.agent(task), "model": model, "parts": [part]}
        self.opencode.call("POST", f"/session/{task.session}/prompt_async", body)

    def _handle(self, kind: str, about: JSON) -> None:
        ours = about.get("sessionID") == self.task.session  # Sub-agents have sessions of their own.
        if kind == "message.updated":
            self.narration.message(about["info"], self.task.session)
        elif kind == "message.part.updated":
            self.narration.part(about["part"], live=True)
        elif kind == "message.part.delta":
            self.narration.delta(about["partID"], about["delta"])
        elif kind == "permission.asked":
            self._tell()
            self.permissions.asked(about)
            self._deliver()
        elif kind == "permission.replied":
            self.permissions.replied(about["requestID"], about["reply"])
        elif kind == "session.status" and about["status"].get("attempt", 0) >= MAX_MODEL_ATTEMPTS:
            raise TaskFailed(
                phrase("The model server keeps failing: %(value)s", value=str(about["status"].get("message"))[:500])
            )
        elif kind == "session.error" and ours and about["error"]["name"] != "ContextOverflowError":
            raise _failure(about["error"])  # On an overflow opencode shortens the history and goes on.
        elif kind == "session.idle":
            self._look()

    def _look(self) -> None:
        """Read how things stand, and act on it."""
        self.looked_at = time.monotonic()
        busy = self._is_busy()
        messages = self._read_messages()
        busy = busy or self._is_busy()  # It may have begun while they were read.
        self._tell()
        for request in self.opencode.call("GET", "/permission"):
            self.permissions.asked(request)
        starts = [index for index, message in enumerate(messages) if _turn_of(message) == self.task.turn]
        if not starts and self.prompted != self.task.turn:
            self._prompt()
        elif starts and not busy and _is_last_word(messages[-1]["info"]):
            self._end_turn(messages[starts[0] :])

    def _is_busy(self) -> bool:
        return any(status["type"] != "idle" for status in self.opencode.call("GET", "/session/status").values())

    def _read_messages(self) -> list[JSON]:
        """Tell what every session has done, and give the main one's messages."""
        others = {quote(session["id"], safe="") for session in self.opencode.call("GET", "/session")}
        for session in [*sorted(others - {self.task.session}), self.task.session]:
            messages = self.opencode.call("GET", f"/session/{session}/message")
            for message in messages:
                self.narration.message(message["info"], self.task.session)
                for part in message["parts"]:
                    self.narration.part(part, live=False)
        return messages

    def _end_turn(self, messages: list[JSON]) -> None:
        if error := messages[-1]["info"].get("error"):
            raise _failure(error)
        answers = [_text(message) for message in messages if message["info"]["role"] == "assistant"]
        text = next((answer for answer in reversed(answers) if answer), "")[:MAX_TEXT]
        if not text and self.task.phase != Status.EXECUTING:
            raise TaskFailed(phrase("The model gave no plan."))
        with self.stretch.locked() as row:
            if row.phase == Status.EXECUTING:
                journal.change(row, summary=text)
                journal.end(row, Status.COMPLETED)
            elif not row.decisions.filter(kind=Kind.PLAN, key=str(row.turn)).exists():
                journal.change(row, plan=text)
                journal.emit(row, "plan_ready", plan=text, revision=row.turn)
                decisions.ask(row, decisions.Question.for_plan(row))

    def _tell(self) -> None:
        untold, self.narration.untold = self.narration.untold, []
        self.told_at = time.monotonic()
        if not untold:
            return
        with self.stretch.locked(ending_ok=True) as row:
            for kind, payload in untold:
                journal.emit(row, kind, **payload)
        for kind, payload in untold:
            if kind == "tool_call_finished":
                self.permissions.finished(payload["call_id"], payload["status"])
        if self.task.last_event > MAX_EVENTS:
            raise TaskFailed(phrase("It made more than %(max_events)s events.", max_events=f"{MAX_EVENTS:,}"))

    def _deliver(self) -> None:
        undelivered = Decision.objects.filter(task=self.task, delivered=False)
        if undelivered.filter(verdict=Verdict.APPROVED).exists():
            with self.stretch.locked() as row:
                for decision in undelivered.filter(verdict=Verdict.APPROVED):
                    decisions.redeem(row, decision)
            decisions.review(self.task)
        settled = [Verdict.ALLOWED, Verdict.REFUSED, Verdict.REVISE]
        for decision in undelivered.filter(verdict__in=settled).order_by("verdict", "pk"):  # allowed ones first
            if decision.kind == Kind.PLAN:
                self._next_turn(decision)
            elif decision.kind == Kind.EGRESS or self.permissions.deliver(decision):  # The broker reads the row.
                undelivered.filter(pk=decision.pk).update(delivered=True)

    def _next_turn(self, decision: Decision) -> None:
        with self.stretch.locked() as row:
            Decision.objects.filter(pk=decision.pk).update(delivered=True)
            if decision.verdict == Verdict.ALLOWED:
                journal.change(
                    row, phase=Status.EXECUTING, prompt=prompts.execute(decision.feedback), turn=row.turn + 1
                )
                journal.emit(row, "execution_started")
            else:
                journal.change(row, phase=Status.REVISING, prompt=prompts.revise(decision.feedback), turn=row.turn + 1)
            decisions.show_waiting(row)
        self._prompt()


def _turn_of(message: JSON) -> int | None:
    return next((part["metadata"][TURN] for part in message["parts"] if TURN in (part.get("metadata") or {})), None)


def _is_last_word(info: JSON) -> bool:
    return info["role"] == "assistant" and "completed" in info["time"]


def _text(message: JSON) -> str:
    return "\n\n".join(part["text"] for part in message["parts"] if part["type"] == "text").strip()


def _failure(error: JSON) -> TaskFailed:
    said = (error.get("data") or {}).get("message") or error["name"]
    return TaskFailed(phrase("The agent stopped with an error: %(value)s", value=str(said)[:500]))
