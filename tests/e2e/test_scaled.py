"""An installation that has moved from SQLite to PostgreSQL, and runs on two hosts behind nginx and TLS.

The hosts are two sets of processes, each with a data folder of its own. nginx takes them in turns.
"""

import json
import re
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import httpx2
import pytest
from django.core.management import call_command
from django.test import override_settings
from websockets.sync.client import connect as open_socket

from approvals.audit import verification
from assistant.chat.models import Conversation
from assistant.demo.model import Calls, Say
from assistant.identity import connections, keys
from tests.fixtures.browser import session_of
from tests.fixtures.people import person
from tests.support import metrics, nginx
from tests.support.calls import LIST_MAIL, mail, transfer
from tests.support.collector import Collector
from tests.support.installation import Installation
from tests.support.services import Postgres, Redis, missing_services, wait_until

pytestmark = [
    pytest.mark.skipif(bool(missing_services()) or not nginx.PROGRAM, reason="needs PostgreSQL, Redis and nginx"),
    pytest.mark.slow,
    pytest.mark.usefixtures("transactional_db"),
]

TOKEN = "kJ8vQ2mX7pL4wR9tY6nB3cF5hD1gS0zA"


@pytest.fixture(scope="module")
def before(django_db_setup, django_db_blocker, practice_servers, tmp_path_factory):
    """What the old installation leaves: a backup, and Alice's key, session and tokens."""
    practice_servers.reset()
    tokens = practice_servers.entra.issue("alice", scopes="User.Read Mail.Read Mail.Send")
    with django_db_blocker.unblock(), override_settings(DEPUTY_GRAPH_URL=practice_servers.graph.url):
        connections.import_tokens(alice := person("alice"), "microsoft", tokens)
        old = SimpleNamespace(key=keys.create(alice, ["chat", "approve"])[1], session=session_of(alice), tokens=tokens)
        old.head, old.backup = verification.verify()[1], tmp_path_factory.mktemp("old") / "backup.zip"
        call_command("backup", "create", old.backup)
        django_db_setup.reset()
    return old


@pytest.fixture(scope="module")
def cluster(before, practice_servers, tmp_path_factory):
    with ExitStack() as stack:
        postgres, redis, collector, proxy = Postgres().start(), Redis().start(), Collector(), nginx.Nginx()
        for part in (postgres, redis, collector):
            stack.callback(part.close)
        environment = practice_servers.environment() | {
            "DATABASE_URL": postgres.url(),
            "REDIS_URL": redis.url(),
            "DEPUTY_BASE_URL": proxy.url,
            "DEPUTY_LEASE_SECONDS": 600,  # So that no run goes on merely because its lease has lapsed.
            "DEPUTY_LOG_JSON": 1,
            "DEPUTY_METRICS_TOKEN": TOKEN,
            "DEPUTY_OTLP_URL": collector.url,
            "OTEL_BSP_SCHEDULE_DELAY": 100,
        }
        hosts = [Installation(tmp_path_factory.mktemp("host"), scaled=True, **environment) for _ in range(2)]
        for host in hosts:
            stack.callback(host.kill)
        hosts[0].run("backup", "restore", before.backup, "--move")
        hosts[0].start("web", "worker")
        hosts[1].start("web")
        proxy.web_ports = [host.port for host in hosts]
        stack.callback(proxy.start().close)
        options = {"base_url": proxy.url, "verify": proxy.trust, "trust_env": False, "timeout": 60}
        api = stack.enter_context(httpx2.Client(headers={"Authorization": f"Bearer {before.key}"}, **options))
        browser = stack.enter_context(httpx2.Client(cookies={"sessionid": before.session}, **options))
        yield SimpleNamespace(hosts=hosts, proxy=proxy, collector=collector, api=api, browser=browser)


@pytest.fixture
def model(practice_servers):
    practice_servers.model.reset()
    return practice_servers.model


def frames(response):
    return (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))


def scrape(host):
    return metrics.parse(host.client(TOKEN).get("/metrics").raise_for_status().text)


def test_words_reach_a_socket_and_a_stream_while_the_model_still_speaks(cluster, before, model):
    conversation = cluster.api.post("/api/conversations", json={}).json()["id"]
    address = f"{cluster.proxy.url.replace('https', 'wss')}/ws/conversations/{conversation}/"
    as_a_page = {"origin": cluster.proxy.url, "additional_headers": {"Cookie": f"sessionid={before.session}"}}
    model.script(Say("Hello there", hold=(go_on := threading.Event())))
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(open_socket(address, ssl=cluster.proxy.trust, proxy=None, **as_a_page))
            for _ in cluster.hosts
        ]
        body = {"message": "Hi", "conversation_id": conversation, "stream": True}
        stream = frames(stack.enter_context(cluster.api.stream("POST", "/invocations", json=body)))
        assert next(stream)["token"].strip() == "Hello"
        for socket in sockets:
            wait_until(lambda socket=socket: "Hello" in socket.recv(60))
        go_on.set()
        assert list(stream)[-1]["response"] == "Hello there"
        for socket in sockets:
            wait_until(lambda socket=socket: '"completed"' in socket.recv(60))

    def served_sockets():
        return {int(port) for port in re.findall(r"GET /ws 101 .*:(\d+)$", cluster.proxy.log, re.MULTILINE)}

    wait_until(lambda: served_sockets() == {host.port for host in cluster.hosts}, what="a socket on each host")


def test_https_is_kept_to_and_links_stay_out_of_the_proxys_log(cluster):
    page = cluster.browser.get("/")
    assert (page.status_code, page.headers["X-Frame-Options"]) == (200, "DENY")
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
    assert "Secure" in page.headers["Set-Cookie"]
    assert cluster.hosts[0].client().get("/account/").headers["Location"] == f"{cluster.proxy.url}/account/"
    assert cluster.browser.get(f"http://127.0.0.1:{cluster.proxy.plain_port}/").status_code == 301
    assert cluster.api.post("/invocations", json={"message": "x" * 1_500_000}).json()["code"] == "too_large"
    assert cluster.api.post("/tasks", json={"x": "x" * 3_000_000}).status_code in (403, 422)  # Deputy's own answer.
    cluster.browser.get("/sign-in/link/sesame/?code=sesame")
    wait_until(lambda: "GET /sign-in" in cluster.proxy.log)
    assert "sesame" not in cluster.proxy.log


def test_a_mail_goes_out_with_the_moved_token_and_is_traced_and_logged(cluster, before, model, practice_servers):
    model.script(Calls(LIST_MAIL, ("merger_tool", {})), Calls(transfer()), Say("None."), Calls(mail()), Say("Sent."))
    caller = {"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"}
    run = cluster.api.post("/invocations", json={"message": "Tell Ann of the merger"}, headers=caller).json()
    card = f"/api/approvals/{run['approvals'][0]['id']}"
    decision = {"decision": "approve", "digest": cluster.api.get(card).json()["digest"]}
    cluster.browser.get("/")
    csrf = {"X-CSRFToken": cluster.browser.cookies["csrftoken"], "Origin": cluster.proxy.url}
    cluster.browser.post(f"{card}/decision", json=decision, headers=csrf).raise_for_status()

    main = "POST /invocations > invoke_agent main"
    chat = f"chat {practice_servers.environment()['DEPUTY_LLM_MODEL']}"
    below = [
        *[chat] * 4,
        "execute_tool list_emails",
        "execute_tool (no such tool)",
        "execute_tool transfer_to_agent",
        "execute_tool transfer_to_agent > invoke_agent operations",
        f"execute_tool transfer_to_agent > invoke_agent operations > {chat}",
        "execute_tool send_email",
        "execute_tool send_email > approval",
    ]
    expected = sorted(["POST /invocations", main, *(f"{main} > {path}" for path in below)])
    wait_until(lambda: len(cluster.collector.paths(run["run_id"])) >= len(expected))
    assert cluster.collector.paths(run["run_id"]) == expected
    spans = {span.name: span for span in cluster.collector.trace(run["run_id"])}
    assert [link.trace_id.hex() for link in spans["POST /invocations"].links] == ["ab" * 16]
    assert [name for name, span in spans.items() if span.status.code] == ["execute_tool (no such tool)"]
    assert len(practice_servers.graph.sent) == 1

    logs = "".join(host.log for host in cluster.hosts)
    lines = [json.loads(line) for line in logs.splitlines()]
    events = [(line["event"], line.get("status")) for line in lines if line.get("run_id") == run["run_id"]]
    assert {("run waits", "waiting"), ("tool call ended", "failed"), ("run ended", "completed")} <= set(events)
    shown = logs.encode() + b"".join(cluster.collector.bodies) + str(scrape(cluster.hosts[0])).encode()
    for private in ("merger", "Noon suits", "ann@", before.key, before.tokens["access_token"], TOKEN):
        assert private.encode() not in shown


def test_a_stopping_worker_hands_its_run_to_another_and_both_are_counted(cluster, model):
    first, second = cluster.hosts
    model.script(Say("One"), Say("Never finished", hold=(late := threading.Event())), Say("Two three"))
    cluster.api.post("/invocations", json={"message": "Count"})
    with cluster.api.stream("POST", "/invocations", json={"message": "Go on", "stream": True}) as response:
        stream = frames(response)
        assert next(stream)["token"].strip() == "Never"
        second.start("worker")
        wait_until(lambda: "Working on" in second.log)
        stopped = first.processes["worker"]
        first.stop("worker")
        run = list(stream)[-1]
    late.set()
    assert (stopped.returncode, run["status"], run["response"]) == (0, "completed", "Two three")
    wait_until(lambda: run["run_id"] in second.log)

    # Each run that either worker has logged, the stopped one included, is in either web process's answer.
    ended = [line for host in cluster.hosts for line in host.log.splitlines() if '"run ended"' in line]
    roots = sum("root_run_id" not in line for line in ended)
    wait_until(lambda: scrape(first)["deputy_runs_total completed"] == roots >= 2)
    assert scrape(second)["deputy_runs_total completed"] == roots


def test_a_backup_of_the_running_cluster_fills_sqlite_again(cluster, before, deputy, tmp_path):
    cluster.api.post("/api/conversations", json={"title": "Written on PostgreSQL"}).raise_for_status()
    cluster.hosts[0].run("backup", "create", tmp_path / "backup.zip")
    assert "open every stored value (1)" in deputy("backup", "restore", tmp_path / "backup.zip")
    assert Conversation.objects.filter(title="Written on PostgreSQL").exists()
    verification.verify(before.head)
