"""Following a run in a terminal. It reads the database, so it works beside any server, or with none."""

import sys
import threading
import time
from collections.abc import Callable
from functools import partial

from django.core.management.base import OutputWrapper

from approvals import actions as approvals
from approvals import quorum
from approvals.base import threads
from approvals.base.errors import Problem
from approvals.base.text import for_terminal
from approvals.models import Approval, Status
from approvals.terminal import card_text
from assistant.agent import actions, catalog
from assistant.agent.advance_run import advance_run
from assistant.agent.perform_approved import perform_approved
from assistant.chat import backlog, notes, status
from assistant.chat.models import Item, Kind, Run, RunStatus, State, Wait
from assistant.identity.models import User

POLL_SECONDS = 0.15


class Terminal:
    def __init__(self, user: User, out: OutputWrapper) -> None:
        self.user, self.out = user, out
        self.printed: dict[int, int] = {}  # Characters of each answer so far.
        self.said: set[object] = set()
        self.unclaimed: dict[str, float] = {}
        self.workers: list[threading.Thread] = []
        self.mid_line = False

    def follow(self, run: Run) -> Run:
        """Until the run ends, or waits for something that cannot be given here."""
        try:
            while True:
                run.refresh_from_db()
                self._print_news(run)
                if not run.is_active or not self._attend(run):
                    break
                self._stand_in_for_workers(run)
                time.sleep(POLL_SECONDS)
        except KeyboardInterrupt:
            if status.shown_status(run) == RunStatus.WAITING:  # For an admin or a coding task, which may take hours.
                self.say("It goes on without you. The chat's page shows how, and can stop it.")
            else:
                actions.stop(run)
                self.say("Stopped.")
        for worker in self.workers:  # An action that this process has begun must not be cut off.
            worker.join()
        self.say("")
        return run

    def say(self, text: str, *, once: object = None) -> None:
        if once is not None and once in self.said:
            return
        self.said.add(once)
        self.out.write(("\n" if self.mid_line else "") + (f"{for_terminal(text)}\n" if text else ""), ending="")
        self.out.flush()
        self.mid_line = False

    def ask(self, prompt: str) -> str | None:
        """None at the end of the input."""
        self.out.write(prompt, ending="")
        self.out.flush()
        try:
            line = sys.stdin.readline()
        except KeyboardInterrupt:
            line = ""
        self.mid_line = not (line and sys.stdin.isatty())
        self.say("")
        return line.strip() if line else None

    def _print_news(self, run: Run) -> None:
        items = Item.objects.filter(run__in=[run, *run.descendants.all()]).select_related("call")
        for item in items.exclude(state=State.DISCARDED):
            if item.kind == Kind.CALL and not item.call.is_open:
                self.say(f"[{catalog.label(item.call.name)}: {item.call.get_status_display()}]", once=item.pk)
            elif item.kind == Kind.ASSISTANT and item.run_id == run.pk:
                self._print_answer(item)
                for line in notes.footer(item).splitlines():
                    self.say(line, once=(item.pk, line))
        if run.note:
            self.say(f"[{run.note}]", once=(run.note, len(items)))

    def _print_answer(self, item: Item) -> None:
        if text := item.text[self.printed.get(item.pk, 0) :]:
            if item.pk not in self.printed:
                self.say("")
            self.printed[item.pk] = len(item.text)
            self.out.write(for_terminal(text), ending="")
            self.out.flush()
            self.mid_line = True

    def _attend(self, run: Run) -> bool:
        """Deal with what the run waits for. Gives whether there is a point in going on watching."""
        if status.shown_status(run) != RunStatus.WAITING:
            return True
        for approval in status.pending_approvals(run).filter(confirmed=False):
            if not self._decide(approval):
                self.say(
                    f"Not decided. Open {approval.link} or run `deputy approvals approve {approval.pk} --as NAME`."
                )
                return False
        working = False
        for call in status.open_calls(run).select_related("approval"):
            if call.wait == Wait.CONNECTION:
                self.say(f"Connect your account to go on: {status.connect_url(call.need)}", once=call.pk)
            elif call.approval and call.approval.status == Status.PENDING:
                self.say(f"Waiting for {quorum.awaiting(call.approval)}: {call.approval.link}", once=call.approval_id)
            elif call.wait == Wait.TASK:
                self.say(f"Coding task {call.reference} has started; follow it on the Coding tasks page.", once=call.pk)
            elif call.wait != Wait.AGENT:
                working = True
        run.refresh_from_db()
        return working or status.shown_status(run) != RunStatus.WAITING or sys.stdin.isatty()

    def _decide(self, approval: Approval) -> bool:
        self.say(f"\n{card_text(approval)}")
        answer: str | None = ""
        while answer not in ("y", "yes", "n", "no"):
            if (answer := self.ask("Approve? [y/n] ")) is None:
                return False
            answer = answer.lower()
        try:
            approvals.decide(approval, self.user, approve=answer[0] == "y", digest=approval.digest, via="command")
        except Problem as problem:
            self.say(problem.detail)
        return True

    def _stand_in_for_workers(self, run: Run) -> None:
        """Do what no worker has taken up. Leases and claims keep this safe if one turns up after all."""
        for member in (run, *run.descendants.all()):
            if member.status in status.BUSY:
                self._offer(advance_run, str(member.pk))
        decided = status.open_calls(run).filter(wait=Wait.APPROVAL).exclude(approval__status=Status.PENDING)
        for approval_id in decided.values_list("approval_id", flat=True):
            self._offer(perform_approved, str(approval_id))

    def _offer(self, work: Callable[[str], None], id_: str) -> None:
        if time.monotonic() - self.unclaimed.setdefault(id_, time.monotonic()) > backlog.PATIENCE.total_seconds():
            del self.unclaimed[id_]
            self.workers.append(threads.start("terminal", partial(work, id_)))
