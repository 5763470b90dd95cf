"""What Deputy sends a model, in the small model's tokens. docs/reference/evaluation.md gives the method."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import django
import time_machine
import yaml
from django.conf import settings
from django.core.management import call_command
from tokenizers import Tokenizer

from assistant.demo.model import Calls, Say
from assistant.demo.practice import Practice
from tests.support import small_model

ROOT = Path(__file__).parents[2]
RELEASED = "tests/compatibility/released.yaml"
FIRST_TOOLS = set(yaml.safe_load((ROOT / RELEASED).read_text())["tools"])
OWN_FILES = ("tests/bench/tokens.py", "tests/support/small_model.py", "assistant/evaluation", RELEASED)
NOW = datetime(2026, 10, 6, 8, 0, 5, tzinfo=UTC)  # A Tuesday. A fixed day makes the figures repeatable.
TURN = timedelta(seconds=30)
WIDGETS = {"owner": "contoso", "repo": "widgets"}
CHAT = [
    ("Good morning!", None),
    ("Do I have unread mail?", ("list_emails", {"unread_only": True})),
    ("Which of those is urgent?", None),
    ("What is on today?", ("list_calendar_events", {"start_time": "2026-10-06", "end_time": "2026-10-06"})),
    ("Is there a gap for lunch?", None),
    ("When is the VPN down?", ("search_emails", {"query": "VPN"})),
    ("Put that in one line for the team.", None),
    ("Where is the offsite?", ("search_calendar_events", {"query": "offsite"})),
    ("Thanks.", None),
    ("List my repositories.", ("github_list_repositories", {})),
    ("Which is the busiest?", None),
    ("Show me retry.py.", ("github_get_file_content", WIDGETS | {"path": "widgets/retry.py"})),
    ("How long does it wait in all?", None),
    ("Who calls it?", ("github_search_code", {"query": "retry"})),
    ("Is three attempts enough?", None),
    ("What does the wiki say about releases?", ("mcp_wiki_search_pages", {"query": "release"})),
    ("So we are late?", None),
    ("And tomorrow's meetings?", ("list_calendar_events", {"start_time": "2026-10-07", "end_time": "2026-10-07"})),
    ("Sum up my day.", None),
    ("That is all, thank you.", None),
]
ANSWER = Say("Here is what I found. Two things need you today, and the rest can wait until the end of the week.")
SORTS = [f"Sort my whole inbox by {how}." for how in ("urgency", "sender", "topic", "who waits for an answer")]
MAILS = 120
SENDERS = ("Ann Lee <ann@contoso.example>", "Ravi Menon <ravi@contoso.example>", "Dana Fox <dana@fabrikam.example>")
TOPICS = ("Budget figures", "Release planning", "Customer feedback", "Travel request", "Contract renewal")
BODY = (
    "Hi Alice,\n\nFollowing up on {topic} from our last meeting. I have gone through the open points with the team, "
    "and most of them are settled, but two still need a decision from you before we can go on. Could you have a look "
    "by the end of the week? The details are in the team folder, and I am happy to talk it through.\n\nThanks"
)


def is_old(tool):
    """Or a part of how the tools are offered, which is no new ability."""
    name = tool["function"]["name"]
    return name in (*FIRST_TOOLS, "find_tools", "read_result") or name.startswith("mcp_")


class Chat:
    """Alice's, with every service connected. It keeps each model request as the tokens that the model would read."""

    def __init__(self, practice, clock):
        from assistant.agent import signals
        from assistant.demo.seed import seed
        from assistant.identity import connections
        from assistant.identity.models import User

        clock.move_to(NOW)
        practice.reset()
        seed(practice)
        self.user, self.clock, self.conversation, self.requests = User.objects.get(username="alice"), clock, None, []
        for provider, tokens in {
            "microsoft": practice.entra.issue("alice", "Mail.Read Mail.Send Calendars.Read"),
            "github": practice.github.issue("alice", scopes="repo"),
            "gitee": practice.gitee.issue("alice"),
        }.items():
            connections.import_tokens(self.user, provider, tokens)
        self.template = small_model.chat_template()
        self.tokenizer = Tokenizer.from_file(str(small_model.download("tokenizer.json"))).compile()
        signals.asked.connect(self.keep)

    def keep(self, request, **details):
        self.requests.append(request)

    def tokens(self, request):
        return self.tokenizer.encode(self.template.render(**request, add_generation_prompt=True)).ids

    def total(self):
        """With all tools, and with only those that the first release had."""
        older = [each | {"tools": list(filter(is_old, each.get("tools", ())))} for each in self.requests]
        both = (sum(len(self.tokens(request)) for request in requests) for requests in (self.requests, older))
        return "{:,} input tokens, or {:,} with only the first release's tools".format(*both)

    def say(self, text):
        from assistant.agent import actions
        from tests.fixtures.queue import Queue

        run = actions.send_message(self.user, text, self.conversation)
        Queue().work()
        run.refresh_from_db()
        assert run.status == "completed", run.error
        assert not (failed := [call.result for call in run.calls.exclude(status="succeeded")]), failed
        self.conversation = run.conversation
        self.clock.shift(TURN)


def prompt(practice, clock):
    chat = Chat(practice, clock)
    practice.model.script(ANSWER)
    chat.say("Hello")
    [request] = chat.requests
    return f"Prompt and {len(request['tools'])} tools ({sum(map(is_old, request['tools']))} old): {chat.total()}"


def long_chat(practice, clock):
    from assistant.evaluation.meter import same_beginning

    chat = Chat(practice, clock)
    for text, call in CHAT:
        practice.model.script(*([Calls(call)] if call else []), ANSWER)
        chat.say(text)
    requests = list(map(chat.tokens, chat.requests))
    sent, repeated = sum(map(len, requests)), sum(same_beginning(*pair) for pair in pairwise(requests))
    return f"{len(CHAT)} turns: {repeated / sent:.1%} of {sent:,} input tokens repeat, in {len(requests)} requests"


def sorting(practice, clock):
    chat, seen = Chat(practice, clock), set()
    practice.graph.mailbox("alice").clear()
    for number in range(MAILS):
        topic, at = TOPICS[number % len(TOPICS)], NOW - timedelta(hours=number)
        fields = {"subject": f"{topic} (case {1000 + number})", "body": BODY.format(topic=topic.lower())}
        practice.graph.add_mail("alice", sender=SENDERS[number % len(SENDERS)], at=at, read=number % 4 > 0, **fields)

    def sort(request):
        last = request["messages"][-1]
        if last["role"] == "tool":
            seen.update(re.findall(r"case (\d{4})", last["content"]))
            if page := re.search(r'next_page\W+([^"\s,}]+)', last["content"]):
                return Calls(("list_emails", {"limit": 100, "page": page[1]}))
        elif request.get("tools") and any(text in last["content"] for text in SORTS):
            return Calls(("list_emails", {"limit": 100}))
        return ANSWER

    practice.model.default = sort
    for text in SORTS:
        seen.clear()
        chat.say(text)
        assert len(seen) == MAILS, f"the model was shown {len(seen)} of {MAILS} mails"
    return f"Sorting {MAILS} mails {len(SORTS)} times, in {len(chat.requests)} requests: {chat.total()}"


def measure():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # A scratch data folder.
    django.setup()
    call_command("migrate", verbosity=0)
    with Practice() as practice, time_machine.travel(NOW) as clock:
        for name, value in practice.environment().items():
            setattr(settings, name, value.split(",") if isinstance(getattr(settings, name, None), list) else value)
        for part in (prompt, long_chat, sorting):
            print(part(practice, clock), flush=True)


def measure_commit(commit):
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
        for name in OWN_FILES:
            shutil.rmtree(Path(folder, name), ignore_errors=True)
            Path(folder, name).parent.mkdir(exist_ok=True)
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, Path(folder, name))
        return subprocess.call([sys.executable, "-m", __spec__.name], cwd=folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", help="measure this commit, and not the working tree")
    commit = parser.parse_args().commit
    sys.exit(measure_commit(commit) if commit else measure())
