"""A first start, and the states that need a model or a service to be told what to do."""

import sqlite3
import threading
from contextlib import closing

from assistant.demo.model import Calls, Fail, Raw, Say
from tests.e2e.screenshots.visitor import DECIDE

MAIL = ("send_email", {"to": ["ann@contoso.example"], "subject": "Budget", "body": "Agreed.\n\nRoot"})
ANSWER = """## Rolling out in three steps

1. **Pilot** with one team, and read the [audit log](https://docs.contoso.example/audit) daily.
2. Add a rule for mail that leaves the company: `deputy policy add kind:sends_mail --when external`.
3. Invite everyone else.

> Nothing is sent without a person's approval.

![A chart](https://charts.example/1.png)
"""


def setting_up(stage):
    assert stage.founder


def streaming(stage):
    lead, hold = stage.founder, threading.Event()
    chunks = [{"reasoning_content": "A short plan will do."}, {"content": ANSWER.partition("3.")[0] + "3. Invite"}]
    stage.practice.model.script(Raw([*({"choices": [{"index": 0, "delta": delta}]} for delta in chunks), hold]))
    lead.ask("How should we roll this out?", ".prose h2").shoot("chat-streaming")
    lead.click("#stop").see("#retry").shoot("chat-stopped")
    hold.set()
    stage.practice.model.script(Say(ANSWER, reasoning="A short plan will do."))
    lead.ask("How should we roll this out?").shoot("chat-markdown")


def failures(stage):
    lead, practice = stage.founder, stage.practice
    practice.model.script(Fail(401))
    lead.ask("Are you there?").shoot("chat-failed")
    for name, failure in (("card-failed", {"status": 400}), ("card-unknown", {"drop": "before"})):
        practice.model.script(Calls(MAIL))
        lead.ask("Tell ann@contoso.example that I agree", DECIDE)
        practice.graph.fail("POST", "*", **failure)
        practice.model.script(Say("I cannot say that the mail went out."))
        lead.approve().shoot(name)
    lead.go("/admin/approvals/approval/?outcome=unknown").click("#result_list tbody a").shoot("admin-unknown")
    lead.click("[name=happened][value=no]").shoot("admin-unknown-checked")
    lead.go("/admin/identity/connection/").shoot("admin-connections")


def expiry(stage):
    lead = stage.founder
    stage.fresh.run("policy", "add", "request_approval", "--decider", "requester", "--expires", "1")
    stage.practice.model.script(Calls(("request_approval", {"description": "Archive last year's projects."})))
    stage.practice.model.script(Say("Nobody decided in time."))
    lead.ask("Archive last year's projects").shoot("card-expired")


def server_error(stage):
    stage.expected += ["status of 503"]
    lead = stage.founder
    with closing(sqlite3.connect(stage.fresh.folder / "deputy.sqlite3", isolation_level=None)) as database:
        database.execute("ALTER TABLE memory_memory RENAME TO mislaid")
        try:
            lead.go("/memory/").see(".plain .empty").shoot("error-500")
        finally:
            database.execute("ALTER TABLE mislaid RENAME TO memory_memory")
