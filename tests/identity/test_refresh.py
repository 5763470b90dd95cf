import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from uuid import uuid4

import pytest
import time_machine
from django.utils import timezone

from assistant.identity import client, connections, vault
from assistant.identity.errors import NeedsConnection, ServiceError
from assistant.identity.models import Connection
from tests.fixtures.queue import in_thread
from tests.support.services import wait_until

TOKEN = {"microsoft": "*/token", "github": "*/access_token"}


def refreshes(service):
    return [seen for seen in service.requests if seen.form.get("grant_type") == "refresh_token"]


def reason_for(user, provider, scopes=(), **options):
    with pytest.raises(NeedsConnection) as raised:
        client.signed_in(user, provider, scopes, **options).get("me" if provider == "microsoft" else "user")
    return raised.value.reason


@contextmanager
def refreshing(practice, user):
    """Inside the block, a worker holds the lease and waits for GitHub's answer. Yields its future."""
    hold = threading.Event()
    Connection.objects.update(expires_at=timezone.now())
    practice.github.fail("POST", TOKEN["github"], hold=hold)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(in_thread, lambda: client.signed_in(user, "github", []))
        try:
            wait_until(lambda: refreshes(practice.github))
            yield future
        finally:
            hold.set()


@pytest.mark.scaled
@pytest.mark.parametrize("announced", [True, False])
def test_workers_who_all_need_an_expired_token_refresh_it_once(practice, connect, alice, race, announced):
    connect(alice, "github", expires_in=3600)
    practice.github.expire("alice")
    if announced:
        Connection.objects.update(expires_at=timezone.now())
    logins = race(*[lambda: client.signed_in(alice, "github", []).get("user")["login"]] * 6)
    assert logins == ["alice"] * 6
    assert len(refreshes(practice.github)) == 1


@pytest.mark.parametrize(
    "failure",
    [
        {"status": 503},
        {"status": 429},
        {"drop": "before"},
        {"body": "<html>"},
        {"status": 400, "body": {"error": "temporarily_unavailable"}},
        {"status": 401, "body": {"error": "invalid_client"}},
    ],
)
def test_trouble_at_the_provider_never_costs_the_connection(practice, connect, alice, failure):
    connect(alice, "microsoft", expires_in=0)
    practice.entra.fail("POST", TOKEN["microsoft"], **failure)
    with pytest.raises(ServiceError):
        client.signed_in(alice, "microsoft", ["Mail.Read"])
    assert client.signed_in(alice, "microsoft", ["Mail.Read"]).account == "alice@contoso.example"


def test_a_token_with_life_left_is_used_when_its_early_refresh_fails(practice, connect, alice):
    connect(alice, "microsoft", expires_in=50)
    practice.entra.fail("POST", TOKEN["microsoft"], status=503)
    assert client.signed_in(alice, "microsoft", []).get("me")["mail"] == "alice@contoso.example"
    assert len(refreshes(practice.entra)) == 1


def test_the_lease_of_a_dead_worker_is_taken_over(connect, alice):
    connect(alice, "microsoft", expires_in=0)
    Connection.objects.update(lease=uuid4(), refreshing_until=timezone.now() + timedelta(seconds=0.3))
    client.signed_in(alice, "microsoft", [])
    assert Connection.objects.get().refreshing_until is None


def test_hours_later_each_rotated_refresh_token_is_used_in_turn(practice, connect, alice):
    practice.entra.single_use_refresh = True
    connect(alice, "microsoft", "Mail.Send")
    for hours in (3, 6):
        with time_machine.travel(timezone.now() + timedelta(hours=hours)):
            assert client.signed_in(alice, "microsoft", ["Mail.Send"]).get("me")
    assert [seen.form["scope"] for seen in refreshes(practice.entra)] == ["Mail.Send User.Read offline_access"] * 2


def test_a_401_before_the_expiry_refreshes_and_the_write_happens_once(practice, connect, alice):
    connect(alice, "github", expires_in=3600)
    api = client.signed_in(alice, "github", ["public_repo"])
    practice.github.expire("alice")
    api.put("user", "starred", "contoso", "widgets")
    assert practice.github.starred == [("alice", "contoso/widgets")]


def test_a_service_that_refuses_a_fresh_token_too_gets_one_refresh(practice, connect, alice):
    connect(alice, "microsoft")
    practice.graph.fail("GET", "*/messages", status=401, times=9)
    with pytest.raises(ServiceError, match="401"):
        client.signed_in(alice, "microsoft", []).get("me", "messages")
    assert len(refreshes(practice.entra)) == 1


@pytest.mark.parametrize(("provider", "expires_in"), [("microsoft", 3600), ("github", 3600), ("github", None)])
def test_a_dead_grant_asks_for_reconnecting_and_remembers_the_account(
    practice, connect, alice, audited, provider, expires_in
):
    account_id = connect(alice, provider, expires_in=expires_in).account_id
    practice.entra.revoke("alice")
    practice.github.revoke("alice")
    assert [reason_for(alice, provider), reason_for(alice, provider)] == ["expired", "expired"]
    assert (connections.covers(alice, provider, []), len(audited("connection.expired"))) == (False, 1)
    connect(alice, provider)
    assert connections.covers(alice, provider, [], account_id)


def test_an_action_prepared_for_one_account_never_runs_as_another(practice, connect, alice):
    hers = connect(alice, "github").account_id
    api = client.signed_in(alice, "github", [])
    connect(alice, "github", account="bob")
    practice.github.revoke("alice")
    assert reason_for(alice, "github", account_id=hers) == "account"
    assert not connections.covers(alice, "github", [], hers)
    with pytest.raises(NeedsConnection):
        api.put("user", "starred", "contoso", "widgets")
    assert practice.github.starred == []


def test_a_tool_learns_whether_the_account_or_only_a_scope_is_missing(connect, alice):
    assert reason_for(alice, "microsoft") == "missing"
    connect(alice, "microsoft", "Mail.Read")
    assert reason_for(alice, "microsoft", ["Mail.Send"]) == "scope"


@pytest.mark.scaled
def test_a_revocation_wins_over_a_refresh_that_is_under_way(practice, connect, alice):
    connection = connect(alice, "github", expires_in=3600)
    with refreshing(practice, alice) as worker:
        connections.revoke(connection)
    assert worker.exception().reason == "missing"
    assert not Connection.objects.exists()
    assert not practice.github.access_tokens


@pytest.mark.scaled
def test_a_new_connection_wins_over_a_refresh_that_is_under_way(practice, connect, alice):
    connect(alice, "github", expires_in=3600)
    with refreshing(practice, alice):
        newer = connect(alice, "github", "public_repo")
    assert Connection.objects.get().sealed == newer.sealed


@pytest.mark.scaled
def test_rotating_the_vault_does_not_lose_a_refresh_that_is_under_way(practice, connect, alice):
    connect(alice, "github", expires_in=3600)
    with refreshing(practice, alice) as worker:
        vault.rotate()
    assert worker.result().get("user")["login"] == "alice"
    assert len(refreshes(practice.github)) == 1
