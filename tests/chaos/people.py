"""Scripted people. Like any careful client, they send a request again when it gets no answer."""

import itertools
import json
import time
from contextlib import suppress

from httpx2 import TransportError
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import connect

from tests.chaos.ledger import ABANDON, APPROVE, EXPIRE, PERMIT, PERMITTED, REJECT, Errand

FATES = {APPROVE: 70, REJECT: 10, EXPIRE: 5, ABANDON: 5, PERMIT: 10}
OPERATIONS = 0.2
TURNS = 4  # To a conversation.
PATIENCE_SECONDS = 120
ENDED = ("completed", "failed", "cancelled")


class Surprise(Exception):
    """Deputy did something that leaves the person unable to go on."""


class Person:
    def __init__(self, number, deployment, client, ledger, random):
        self.number, self.name = number, f"person{number}"
        self.deployment, self.client, self.ledger, self.random = deployment, client, ledger, random
        self.urls = itertools.cycle(deployment.urls)  # No request goes where the last one went.
        self.dismissed, self.numbers = False, itertools.count()
        self.begin_conversation()

    def begin_conversation(self):
        self.conversation_id, self.seq, self.streaming = None, 0, {}

    def work(self, finish):
        """Run errands until the event is set."""
        for turn in itertools.count():
            if finish.is_set():
                return
            if turn % TURNS == 0:
                self.begin_conversation()
            errand = self._choose(turn)
            try:
                self.run(errand)
            except Surprise as surprise:
                self.ledger.surprises.append(f"{errand.name}: {surprise}")
                return

    def _choose(self, turn):
        [fate] = self.random.choices(list(FATES), list(FATES.values()))
        if turn == 0 and self.number < len(FATES):  # So that even a short run has every fate.
            fate = list(FATES)[self.number]
        kind = "operation" if self.random.random() < OPERATIONS and fate != EXPIRE else "mail"
        return self.new_errand(kind, fate)

    def new_name(self):
        return f"errand-{self.number}-{next(self.numbers)}"

    def new_errand(self, kind, fate):
        self.ledger.errands.append(errand := Errand(self.new_name(), kind, fate))
        return errand

    def run(self, errand):
        if errand.fate == PERMIT:
            return self._leave_to_permission(errand.name, self.new_name())
        verb = "Delegate" if errand.kind == "operation" else "Mail outside" if errand.fate == EXPIRE else "Mail"
        run = self.say(f"{verb} {errand.name}")
        if errand.fate != EXPIRE and not run["approvals"]:
            raise Surprise(f"no card came: {run}")
        if errand.fate == ABANDON:
            self.say(f"Never mind {errand.name}")
        elif errand.fate != EXPIRE:
            errand.approval_id = run["approvals"][0]["id"]
            self._decide(errand)
        self._watch(run["run_id"]) if self.number % 2 else self.poll(run["run_id"])

    def _leave_to_permission(self, *names):
        self.ledger.permitted |= dict.fromkeys(names, self.name)
        run = self.say(f"Twice {' '.join(names)} to {PERMITTED}")
        if run["status"] not in ENDED:  # The permission is spent, so there is a card.
            self.say(f"Never mind {names[0]}")
        self.poll(run["run_id"])

    def say(self, text, *, wait=True):
        """The first answer acknowledges the message; asking again with the same id waits for the run."""
        body = {"message": text, "client_message_id": text, "conversation_id": self.conversation_id}
        run = self._request("POST", "/invocations", body | {"wait": False}).json()
        self.ledger.messages[text], self.conversation_id = run["run_id"], run["conversation_id"]
        return self._request("POST", "/invocations", body).json() if wait else run

    def _decide(self, errand):
        path = f"/api/approvals/{errand.approval_id}"
        digest = self._request("GET", path).json()["digest"]
        voters = [self.name, "root"] if errand.kind == "operation" else [self.name]
        for voter in voters:
            time.sleep(self.random.uniform(0.1, 0.6))  # An action that did not wait for the vote would show now.
            last = voter == voters[-1]
            approve = errand.fate == APPROVE or not last
            if approve and last:
                errand.approved_at = time.monotonic()
            body = {"decision": "approve" if approve else "reject", "digest": digest}
            # Either conflict means that an earlier try got through. The tally checks that the vote is there.
            self._request("POST", f"{path}/decision", body, by=voter, fine=("already_voted", "already_settled"))
            errand.votes.append((voter, approve))

    def poll(self, run_id):
        for _ in self._tries(f"run {run_id} to end", 0.7):
            if self._request("GET", f"/api/runs/{run_id}").json()["status"] in ENDED:
                return

    def _watch(self, run_id):
        """Wait on the socket as the chat page does: on any break, come back with the last `seq`."""
        headers = {"Authorization": f"Bearer {self.deployment.keys[self.name]}"}
        for _ in self._tries(f"the socket to show the end of run {run_id}", 0.5):
            url = f"{next(self.urls).replace('http', 'ws')}/ws/conversations/{self.conversation_id}/?after={self.seq}"
            with suppress(OSError, WebSocketException):
                try:
                    with connect(url, additional_headers=headers, proxy=None, open_timeout=30) as socket:
                        return self._read(socket)
                except InvalidStatus as refusal:
                    self.ledger.surprises.append(f"{url}: {refusal}")

    def _read(self, socket):
        while True:
            try:
                frame = json.loads(socket.recv(PATIENCE_SECONDS))
            except TimeoutError:
                raise Surprise("the socket stayed open and silent") from None
            if frame["type"] == "item":
                item = frame["item"]
                self.streaming[item["id"]] = item["text"]
                if (item["kind"], item["state"]) == ("assistant", "done"):
                    self.ledger.shown[item["id"]] = item["text"]
            elif frame["type"] == "text":
                if frame["offset"] != len(self.streaming[frame["item"]]):
                    raise Surprise(f"the socket skipped or repeated text: {frame}")
                self.streaming[frame["item"]] += frame["text"]
            elif frame["type"] == "state":
                self.seq = frame["seq"]
                if frame["run"]["status"] in ENDED:
                    return

    def _request(self, method, path, body=None, *, by=None, fine=()):
        headers = {"Authorization": f"Bearer {self.deployment.keys[by or self.name]}"}
        for _ in self._tries(f"an answer to {method} {path}", 0.5):
            try:
                response = self.client.request(method, next(self.urls) + path, json=body, headers=headers)
            except TransportError:
                self.ledger.retried.append(path)
                continue
            code = response.json().get("code") if response.status_code == 409 else ""
            if response.is_success or code in fine:
                return response
            if response.status_code == 503:
                self.ledger.retried.append(path)
            elif code != "conversation_busy":  # A late outcome starts a run of its own.
                self.ledger.surprises.append(f"{method} {path}: {response.status_code} {response.text[:200]}")

    def _tries(self, what, seconds_apart):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline and not self.dismissed:
            yield
            time.sleep(seconds_apart)
        raise Surprise(f"gave up waiting for {what}")
