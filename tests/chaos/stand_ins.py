"""The practice services, slow enough for a kill to land inside an answer or an action, and writing to the ledger."""

import asyncio
import re
import threading
import time

from assistant.demo.model import Calls, Say
from assistant.demo.practice import Practice
from assistant.demo.service import Refusal
from tests.chaos.ledger import PERMITTED, Effect
from tests.support import calls

NAME = re.compile(r"errand-\d+-\d+")
REQUEST = re.compile(rf"(Mail outside|Mail|Delegate|Restart|Never mind|Ponder|Read|Ramble|Twice) ({NAME.pattern})")
ANSWER_SECONDS = 0.4  # Between an action's effect and its answer: a kill here leaves the outcome unknown.
WORD_SECONDS = 0.05
RETRY_AFTER_SECONDS = 10


class StandIns(Practice):
    def __init__(self, ledger):
        super().__init__()
        self.ledger = ledger
        self.pondered = []  # (errand, when) for each time that the model was asked to ponder.
        self.done_pondering = threading.Event()
        self.model.default = self._answer
        self.hung_token, self.hung_requests, self.mailbox_answers = None, 0, threading.Event()
        self.throttled = {}  # For each errand whose first try gets a 429, the times of its tries.
        mail = self.graph.mail
        mail.list_messages = self._hanging(mail.list_messages)
        mail.send_mail = self._throttling(self._counted(mail.send_mail))
        self.jobs.launch = self._counted(self.jobs.launch)

    def _counted(self, handler):
        async def counted(request):
            response = await handler(request)
            named = NAME.search(await request.text())
            self.ledger.effects.append(Effect(named[0] if named else "", time.monotonic()))
            await asyncio.sleep(ANSWER_SECONDS)
            return response

        return counted

    def _hanging(self, handler):
        async def hanging(request):
            if request.headers.get("Authorization") == f"Bearer {self.hung_token}":
                self.hung_requests += 1
                await self.graph.wait_for(self.mailbox_answers)
            return await handler(request)

        return hanging

    def _throttling(self, handler):
        async def throttling(request):
            named = NAME.search(await request.text())
            if named and (tries := self.throttled.get(named[0])) is not None:
                tries.append(time.monotonic())
                if len(tries) == 1:
                    error = {"code": "ApplicationThrottled", "message": "Application is over its request limit."}
                    raise Refusal(429, {"error": error}, {"Retry-After": str(RETRY_AFTER_SECONDS)})
            return await handler(request)

        return throttling

    def _answer(self, request):
        """It depends on the history alone, as a run that is taken over asks the same question again."""
        self.model.requests.clear()  # Thousands of whole histories, which nothing here reads.
        for message in reversed(request["messages"]):
            if message["role"] == "tool":
                break
            if message["role"] == "user" and (asked := REQUEST.search(message["content"])):
                if asked[1] == "Twice":
                    return Calls(*(calls.mail(PERMITTED, name) for name in NAME.findall(message["content"])))
                return self._begin(*asked.groups())
        return Say("That has ended, and the card above says how.", delay=WORD_SECONDS)

    def _begin(self, verb, name):
        if verb == "Never mind":
            return Say("Then I will leave it.", delay=WORD_SECONDS)
        if verb == "Ponder":
            self.pondered.append((name, time.monotonic()))
            return Say("Let me think.", hold=self.done_pondering)
        if verb == "Ramble":  # 13 MB, which is as good as endless.
            return Say(f"{'la' * 100} " * 65_000, delay=0.005)
        call = {
            "Read": ("list_emails", {}),
            "Mail": calls.mail("ann@contoso.example", name),
            "Mail outside": calls.mail("sam@fabrikam.example", name),
            "Delegate": calls.transfer(f"Restart {name}"),
            "Restart": calls.operation(server=name),
        }[verb]
        return Calls(call, text="I will see to that now.", delay=WORD_SECONDS)
