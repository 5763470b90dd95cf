"""Following a task in a terminal, and asking for its decisions there."""

import sys
import time
from typing import Any

from django.core.management.base import OutputWrapper

from approvals import access, quorum
from approvals.base.errors import Conflict, Forbidden, Invalid
from approvals.base.text import for_terminal
from approvals.terminal import card_text
from sandbox import decisions
from sandbox.models import Decision, Event, Kind, Task

POLL_SECONDS = 0.2
CHOICES = {"y": "approve", "yes": "approve", "n": "reject", "no": "reject", "r": "revise", "a": "abort"}
NEWS = {
    "task_queued": "Queued.",
    "task_started": "Preparing the workspace.",
    "container_started": "Starting the agent.",
    "execution_started": "Working.",
    "hitl_timeout": "Nobody decided in time.",
}


class Follower:
    def __init__(self, task: Task, output: OutputWrapper) -> None:
        self.task, self.output = task, output
        self.seen = 0
        self.shown: set[int] = set()
        self.in_line = False

    def follow(self) -> Task:
        """Until the task has ended."""
        while True:
            self.task.refresh_from_db()
            for event in self.task.events.filter(number__gt=self.seen):
                self._tell(event)
                self.seen = event.number
            if self.task.ended_at:
                self._say("")
                return self.task
            for decision in self.task.open_decisions():
                if decision.pk not in self.shown:
                    self.shown.add(decision.pk)
                    self._decide(decision)
            time.sleep(POLL_SECONDS)

    def _tell(self, event: Event) -> None:
        about: dict[str, Any] = event.payload
        if event.kind == "assistant_delta":
            self.output.write(for_terminal(about["text"]), ending="")
            self.output.flush()
            self.in_line = True
        elif event.kind == "tool_call_started":
            self._say(f"> {about['tool']} {about['summary']}")
        elif event.kind == "tool_call_finished" and (about["tool"] == "bash" or about["status"] != "completed"):
            self._say("\n".join(f"  | {line}" for line in about["output"].splitlines()[-20:]))
        elif event.kind in NEWS:
            self._say(NEWS[event.kind])

    def _say(self, text: str) -> None:
        if self.in_line:
            self.output.write("")
        if text:
            self.output.write(for_terminal(text))
        self.output.flush()
        self.in_line = False

    def _decide(self, decision: Decision) -> None:
        approval, user = decision.approval, self.task.user
        assert approval is not None
        self._say(f"\n{card_text(approval)}")
        revise = ", [r]evise" if decision.kind == Kind.PLAN else ""
        while access.may_decide(user, approval):
            typed = self._ask(f"Approve? [y]es, [n]o{revise}, [a]bort: ").lower()
            if (choice := CHOICES.get(typed, typed)) not in decision.options:
                continue
            feedback = self._ask("What should change? ") if choice == "revise" else ""
            try:
                decisions.answer(self.task, user, str(approval.pk), choice, via="command", feedback=feedback)
            except Invalid as problem:
                self._say(problem.detail)
            except (Conflict, Forbidden) as problem:
                return self._say(problem.detail)
            approval.refresh_from_db()
        if quorum.awaiting(approval):
            self._say(f"Waiting for {quorum.awaiting(approval)}: {approval.link}")

    def _ask(self, prompt: str) -> str:
        self.output.write(prompt, ending="")
        self.output.flush()
        if not (line := sys.stdin.readline()):
            raise EOFError
        return line.strip()
