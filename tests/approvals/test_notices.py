import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import time_machine
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from approvals import actions, doctor, tasks
from approvals.models import Notice


@pytest.fixture
def hook(settings):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.calls.append((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
            self.send_response(server.status)
            self.end_headers()

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.calls, server.status = [], 204
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    settings.DEPUTY_WEBHOOK_URL = f"http://127.0.0.1:{server.server_port}/hook"
    settings.DEPUTY_WEBHOOK_SECRET = "a secret of the tests"
    yield server
    server.shutdown()
    server.server_close()


def sweep_later(queue):
    with time_machine.travel(timezone.now() + timedelta(minutes=2)):
        tasks.sweep_notices()
        queue.work()


def test_approvers_get_a_link_and_no_text_once_the_requester_confirms(alice, root, ada, ask, vote, queue, mails):
    approval = ask(alice, decider="admins")
    queue.work()
    assert mails == []
    vote(approval, alice)
    queue.work()
    assert sorted(mail["To"] for mail in mails) == ["ada@contoso.example", "root@contoso.example"]
    assert mails[0]["Subject"] == "Alice asks for your approval"
    assert approval.link in mails[0].get_content()
    assert not any(text in mails[0].as_string() for text in ("Noon", "Lunch", "ann@", approval.digest))


def test_each_approver_is_mailed_in_their_own_language(alice, root, ada, ask, vote, queue, mails):
    ada.language = "zh-hans"
    ada.save()
    vote(ask(alice, decider="admins"), alice)
    queue.work()
    hers, his = sorted(mails, key=lambda mail: mail["To"])
    assert (hers["Subject"], his["Subject"]) == ("Alice 请你审批", "Alice asks for your approval")
    assert f"如果到 {timezone.now() + timedelta(days=1):%Y}年" in hers.get_content()


@pytest.mark.parametrize("secret", ["a secret of the tests", "whsec_YSBzZWNyZXQgb2YgdGhlIHRlc3Rz"])
def test_the_webhook_passes_the_standard_verifier(alice, root, ask, vote, queue, hook, settings, secret):
    settings.DEPUTY_WEBHOOK_SECRET = secret
    approval = vote(ask(alice, decider="admins"), alice)
    queue.work()
    [(body, headers)] = hook.calls
    verifier = Webhook(b"a secret of the tests")
    assert verifier.verify(body, headers)["data"]["url"] == approval.link
    assert not any(text in body for text in (b"Noon", b"Lunch", b"ann@"))
    with pytest.raises(WebhookVerificationError):
        verifier.verify(body.replace(b"alice", b"bob"), headers)


def test_a_notice_whose_message_the_broker_lost_is_sent_once(alice, root, ask, vote, queue, mails, hook):
    vote(ask(alice, decider="admins"), alice)
    assert queue.take()
    tasks.sweep_notices()
    tasks.sweep_notices()
    queue.work()
    sweep_later(queue)
    assert (len(mails), len(hook.calls)) == (1, 1)


def test_a_failed_notice_is_reported_and_tried_again(alice, root, ask, vote, queue, mails, hook):
    mails.refusing, hook.status = True, 503
    vote(ask(alice, decider="admins"), alice)
    queue.work()
    assert [finding.state for finding in doctor.check()][-2:] == ["warning", "warning"]
    mails.refusing, hook.status = False, 200
    sweep_later(queue)
    assert (len(mails), len(hook.calls)) == (1, 2)
    assert [finding.state for finding in doctor.check()][-2:] == ["ok", "ok"]


def test_nobody_is_told_of_a_request_that_was_withdrawn_meanwhile(alice, root, ask, vote, queue, mails, hook):
    actions.withdraw(vote(ask(alice, decider="admins"), alice), alice)
    queue.work()
    assert (mails, hook.calls, Notice.objects.count()) == ([], [], 0)
