"""The broker on its real socket, called as a sandbox would call it."""

import asyncio
import base64
import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from approvals import actions as approvals
from approvals.audit.models import Entry
from approvals.base import threads
from approvals.models import Approval
from assistant.chat.models import Usage
from assistant.demo.model import Fail, Say
from assistant.llm.prices import Prices
from sandbox import actions, addresses
from sandbox.broker import attempts, callers, routes, server, strangers
from sandbox.broker.server import SOCKET, Broker
from tests.sandbox.listeners import Listener
from tests.support.services import wait_until

CHAT = {"model": "scripted-demo", "messages": [{"role": "user", "content": "Hello"}], "stream": True}


@pytest.fixture
def places():
    return server.MAX_CONNECTIONS


@pytest.fixture(autouse=True)
def broker(settings, transactional_db, places, monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", places)
    broker = Broker.start()
    yield str(settings.DEPUTY_SANDBOX_BROKER_DIR / SOCKET)
    broker.stop()


@pytest.fixture
def post(broker):
    def post(token, body=CHAT, path="/v1/chat/completions"):
        with httpx2.Client(transport=httpx2.HTTPTransport(uds=broker), trust_env=False, timeout=30) as client:
            return client.post(f"http://broker{path}", json=body, headers={"Authorization": f"Bearer {token}"})

    return post


@pytest.fixture
def tunnel(broker):
    def tunnel(token, target):
        """The status, and the end of what came back."""
        login = base64.b64encode(f"task:{token}".encode()).decode()
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(30)
            client.connect(broker)
            head = f"CONNECT {target} HTTP/1.1\r\nHost: broker\r\nProxy-Authorization: Basic {login}\r\n\r\n"
            client.sendall(f"{head}GET / HTTP/1.0\r\n\r\n".encode())
            answer = client.makefile().read()
        return int(answer.split()[1]), answer.rpartition("\n")[2]

    return tunnel


@pytest.fixture
def connect(broker):
    with contextlib.ExitStack() as clients:

        def connect(sent):
            client = clients.enter_context(socket.socket(socket.AF_UNIX))
            client.connect(broker)  # Before the time-out, with which a full backlog is an error and not a wait.
            client.settimeout(30)
            client.sendall(sent.encode())
            return client

        yield connect


def refusals():
    entries = Entry.objects.filter(event="sandbox.egress", outcome="refused").order_by("seq")
    return [(*entry.recipients, entry.data["detail"]) for entry in entries]


def unidentified():
    return list(Entry.objects.filter(event="sandbox.unidentified").order_by("seq"))


@pytest.fixture
def listener(settings):
    with Listener() as listener:
        settings.DEPUTY_SANDBOX_EGRESS_HOSTS = [listener.host]
        yield listener


def test_a_host_has_one_broker():
    assert Broker.start() is None


def test_the_real_key_is_added_outside_and_the_tokens_are_counted(alice, started, post, practice):
    task = started(alice)
    practice.model.script(Say("Hello there"))

    answer = post(task.token, CHAT | {"web_search_options": {}, "models": ["a-dearer-one"]})

    assert "there" in answer.text
    [sent] = practice.model.requests
    assert sent.headers["Authorization"] == f"Bearer {practice.model.key}"
    assert sent.json.keys() == {*CHAT, "stream_options"}
    entry = wait_until(Entry.objects.filter(event="sandbox.model_call").first)
    task.refresh_from_db()
    assert f'"total_tokens": {task.tokens_used}' in answer.text
    assert task.tokens_used == entry.data["tokens"] == Usage.objects.get().tokens


def test_an_error_that_quotes_the_key_arrives_without_it(alice, started, post, practice):
    key, token = practice.model.key, started(alice).token
    practice.model.script(Fail(400, f"Incorrect key: {key}."), Fail(401, f"Incorrect key: {key}."), Say(f"It is {key}"))
    quoted, refused, told = post(token), post(token), post(token)
    assert (quoted.status_code, quoted.json()["error"]["message"].endswith("Incorrect key: [key].")) == (400, True)
    assert ("refused Deputy's key (401)" in refused.text, "[key]" in told.text) == (True, True)
    assert key not in refused.text + told.text


def test_only_chat_completions_for_the_tasks_model_are_passed_on(alice, started, post, practice):
    token = started(alice).token
    picture = {"type": "image_url", "image_url": {"url": "https://pictures.example/secret"}}
    refused = [
        post(token, CHAT | {"model": "another"}),
        post(token, CHAT | {"tools": [{"type": "web_search"}]}),
        post(token, CHAT | {"messages": [{"role": "user", "content": [picture]}]}),
        post(token, path="/v1/embeddings"),
    ]
    assert [answer.status_code for answer in refused] == [403] * 4
    assert Entry.objects.filter(event="sandbox.egress", outcome="refused").count() == 4
    assert practice.model.requests == []


def test_a_part_or_tool_reaches_the_model_server_with_only_the_keys_of_its_type(alice, started, post, practice):
    text, tool = {"type": "text", "text": "Hello"}, {"type": "function", "function": {"name": "read"}}
    disguised = text | {"uuid": "1", "image_url": "https://pictures.example/secret"}
    practice.model.script(Say("Hello there"))

    body = {"messages": [{"role": "user", "content": [disguised]}], "tools": [tool | {"web_search": {}}]}
    post(started(alice).token, CHAT | body)

    [sent] = practice.model.requests
    assert (sent.json["messages"][0]["content"], sent.json["tools"]) == ([text], [tool])


def test_a_token_dies_with_its_task(alice, started, post, tunnel, listener):
    task = started(alice, broker_policy={"allow_egress_hosts": [listener.host]})
    assert tunnel(task.token, listener.host) == (200, "hello")
    actions.abort(task, alice)
    for token in (task.token, "guessed"):
        assert (post(token).status_code, tunnel(token, listener.host)[0]) == (401, 407)


def test_a_task_past_its_budget_fails_and_says_so(alice, started, post, practice, settings):
    settings.DEPUTY_SANDBOX_TOKEN_BUDGET, task = 1000, started(alice)
    assert post(task.token, CHAT | {"messages": [{"role": "user", "content": "word " * 1000}]}).status_code == 403
    task.refresh_from_db()
    assert (task.ending, "budget of 1,000 tokens" in task.reason) == ("failed", True)
    assert practice.model.requests == []


def test_a_task_counts_against_the_monthly_budget_and_is_stopped_by_it(alice, started, post, settings, deputy):
    settings.DEPUTY_LLM_PRICE = Prices.parse("9000,9000,9000")
    alice.groups.create(name="Sales")
    deputy("budgets", "set", "0.01", "--group", "Sales")
    task = started(alice)
    assert [post(task.token).status_code for _ in range(2)] == [200, 403]
    task.refresh_from_db()
    assert (task.ending, "Sales has used its monthly budget" in task.reason) == ("failed", True)


def test_the_stop_switch_closes_the_way_out(alice, root, started, post):
    task = started(alice)
    approvals.set_stopped(True, root)
    assert post(task.token).status_code == 403
    task.refresh_from_db()
    assert task.ending == "aborted"
    assert refusals() == [("the model server", task.reason)]


def test_malformed_bodies_are_audited_until_they_fail_the_task(alice, started, post, connect, monkeypatch):
    monkeypatch.setattr(attempts, "MAX_REFUSALS", 3)
    task = started(alice)
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: broker\r\nAuthorization: Bearer {task.token}\r\n"

    assert connect(f"{head}Content-Length: 1\r\n\r\n{{").recv(12) == b"HTTP/1.1 422"
    assert connect(f"{head}\r\n").recv(12) == b"HTTP/1.1 413"
    assert [post(task.token, CHAT | {"messages": 1}).status_code for _ in range(2)] == [422, 401]

    assert [why for _, why in refusals()] == [
        "The request is not JSON.",
        "A request needs a Content-Length of at most 16 MB.",
        "The request is not a chat completion.",
    ]
    task.refresh_from_db()
    assert task.ending == "failed"


def test_a_connection_over_the_tasks_limit_is_audited(alice, started, tunnel, listener, monkeypatch):
    monkeypatch.setattr(routes, "MAX_PER_TASK", 0)
    assert tunnel(started(alice).token, listener.host)[0] == 429
    assert refusals() == [(listener.host, "A task may have 0 connections at a time.")]


def test_requests_without_a_token_are_audited_by_cause(post, connect, monkeypatch):
    monkeypatch.setattr(strangers, "PAUSE_SECONDS", 0)
    post("guessed")
    wait_until(unidentified)
    connect("GET http://me:secret@site.example/?secret HTTP/1.1\r\nHost: broker\r\n\r\n")
    wait_until(lambda: len(unidentified()) == 2)
    connect("BREW / HTTP/1.1\r\nHost: broker\r\n\r\n")
    wait_until(lambda: len(unidentified()) == 3)
    assert [(entry.data["counts"], entry.recipients) for entry in unidentified()] == [
        ({"wrong_token": 1}, ["the model server"]),
        ({"no_token": 1}, ["site.example"]),
        ({"malformed": 1}, []),
    ]


def test_a_flood_without_a_token_is_counted_in_one_entry():
    async def flood():
        asyncio.get_running_loop().set_default_executor(threads.Pool())
        tally = strangers.Strangers()
        tally.count("no_token")
        await asyncio.to_thread(wait_until, unidentified)
        for number in range(1000):
            tally.count("wrong_token", f"{number}.example")
            await asyncio.sleep(0)
        await tally.close()

    asyncio.run(flood())
    _, entry = unidentified()
    assert (entry.data["counts"], len(entry.recipients)) == ({"wrong_token": 1000}, strangers.MAX_TARGETS)


def test_idle_connections_make_way_for_a_task(alice, started, connect, tunnel, listener, monkeypatch):
    monkeypatch.setattr(callers, "HEAD_SECONDS", 600)
    task = started(alice, broker_policy={"allow_egress_hosts": [listener.host]})
    idle = []
    for _ in range(server.MAX_CONNECTIONS + 1):
        idle.append(connect(""))
        if len(idle) > callers.MAX_WAITING:
            with idle.pop(0) as oldest:
                assert oldest.recv(1) == b""

    assert tunnel(task.token, listener.host) == (200, "hello")
    assert wait_until(unidentified)[0].data["counts"].keys() == {"crowded_out"}


def test_a_head_that_is_never_finished_is_dropped_unserved(alice, started, connect, monkeypatch):
    monkeypatch.setattr(callers, "HEAD_SECONDS", 0.2)
    client = connect(f"GET / HTTP/1.1\r\nHost: broker\r\nAuthorization: Bearer {started(alice).token}\r\n")
    assert client.recv(1) == b""
    assert wait_until(unidentified)[0].data["counts"] == {"too_slow": 1}
    assert refusals() == []


def test_a_host_that_the_operator_has_not_allowed_is_refused_unasked(alice, started, tunnel, listener):
    task = started(alice)
    with Listener() as forbidden:
        assert tunnel(task.token, forbidden.host)[0] == 403
        assert forbidden.connections == 0
    assert Entry.objects.get(event="sandbox.egress", outcome="refused").recipients == [forbidden.host]
    assert not Approval.objects.exists()


def test_an_allowed_name_that_leads_to_a_private_address_is_refused(alice, started, tunnel, listener, settings):
    name = f"localhost:{listener.server_port}"
    settings.DEPUTY_SANDBOX_EGRESS_HOSTS = [name]
    task = started(alice, broker_policy={"allow_egress_hosts": [name]})

    status, said = tunnel(task.token, name)

    assert (status, "is not public" in said, listener.connections) == (403, True, 0)
    settings.DEPUTY_SANDBOX_EGRESS_HOSTS = [name, listener.host]
    assert tunnel(task.token, name) == (200, "hello")


def test_a_rule_beats_the_tasks_own_list_and_a_rejection_lasts(alice, started, tunnel, listener, add_rule, vote):
    add_rule("sandbox.egress", "requester")
    task = started(alice, broker_policy={"allow_egress_hosts": [listener.host]})
    with ThreadPoolExecutor(2) as pool:
        waiting = [pool.submit(tunnel, task.token, listener.host) for _ in range(2)]
        vote(wait_until(Approval.objects.first), alice, approve=False)
        assert [attempt.result()[0] for attempt in waiting] == [403, 403]
    assert tunnel(task.token, listener.host)[0] == 403
    assert (Approval.objects.count(), listener.connections) == (1, 0)


def test_a_deny_rule_closes_a_host_that_was_allowed_before(alice, started, tunnel, listener, add_rule):
    task = started(alice, broker_policy={"allow_egress_hosts": [listener.host]})
    assert tunnel(task.token, listener.host) == (200, "hello")
    add_rule("*", "deny", mark="external")
    status, said = tunnel(task.token, listener.host)
    assert (status, "forbids sandbox.egress" in said, listener.connections) == (403, True, 1)


def test_a_program_that_stops_waiting_for_a_decision_frees_its_place(alice, started, connect, listener):
    head = f"CONNECT {listener.host} HTTP/1.0\r\nProxy-Authorization: Bearer {started(alice).token}\r\n\r\n"
    with connect(head):
        wait_until(Approval.objects.first)
    assert wait_until(refusals) == [(listener.host, "The program stopped waiting for the decision.")]


def test_a_target_that_is_no_host_and_port_is_refused_and_audited(alice, started, tunnel, listener):
    token = started(alice).token
    assert [tunnel(token, target)[0] for target in ("127.0.0.1", "127.0.0.1:0")] == [403, 403]
    assert [why for _, why in refusals()] == ["That is not a host and port."] * 2


def test_a_large_download_comes_through_a_tunnel_whole(alice, started, tunnel, listener):
    listener.pages["/"] = b"x" * 5_000_000
    task = started(alice, broker_policy={"allow_egress_hosts": [listener.host]})
    assert len(tunnel(task.token, listener.host)[1]) == 5_000_000


def test_a_proxy_is_asked_for_the_judged_address_and_its_refusal_is_named(
    alice, started, tunnel, listener, proxy, settings, monkeypatch
):
    name = f"localhost:{listener.server_port}"
    settings.DEPUTY_SANDBOX_EGRESS_HOSTS = [name]
    task, proxy.login = started(alice, broker_policy={"allow_egress_hosts": [name]}), "deputy:p@ss"
    proxy.use("deputy:p%40ss")
    assert (tunnel(task.token, name)[0], proxy.seen) == (403, [])
    settings.DEPUTY_SANDBOX_EGRESS_HOSTS = [name, listener.host]
    assert (tunnel(task.token, name), proxy.seen) == ((200, "hello"), [])

    monkeypatch.setattr(addresses, "is_public", lambda address: address == "127.0.0.1")  # Tests have no other.
    assert (tunnel(task.token, name), proxy.seen) == ((200, "hello"), [listener.host])

    proxy.use("deputy:outdated")
    status, said = tunnel(task.token, name)
    assert (status, "The proxy wants a user name and password" in said, "outdated" in said) == (502, True, False)
    assert "(407)" in Entry.objects.get(event="sandbox.egress", outcome="failed").data["detail"]


def test_bytes_that_are_no_text_and_targets_that_are_no_url_are_counted_like_any_other(connect, monkeypatch):
    monkeypatch.setattr(strangers, "PAUSE_SECONDS", 0)
    for head in (
        b"GET / HTTP/1.0\r\nAuthorization: Bearer \xff",
        b"GET /mcp/\xff HTTP/1.0",
        b"CONNECT site.example:port HTTP/1.0",
        b"CONNECT [ HTTP/1.0",
        b"GET http://[/ HTTP/1.0",
    ):
        client = connect("")
        client.sendall(head + b"\r\n\r\n")
        assert client.recv(12)[9:10] == b"4"
    wait_until(lambda: sum(sum(entry.data["counts"].values()) for entry in unidentified()) == 5)


@pytest.mark.parametrize("places", [2])
def test_a_full_broker_turns_a_caller_away_and_serves_again_once_there_is_room(connect, post, places):
    first, _, third = (connect("") for _ in range(3))
    assert third.recv(1) == b""
    first.close()
    assert [post("guessed").status_code for _ in range(3)] == [401] * 3
    assert wait_until(unidentified)[0].data["counts"] == {"broker_full": 1}
