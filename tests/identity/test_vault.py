import io
import logging
import os
import subprocess
import sys
import traceback

import pytest
from cryptography.fernet import Fernet
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command

from assistant.identity import client, connections, doctor, secrets
from assistant.identity.errors import NeedsConnection, ServiceError, Unreadable
from assistant.identity.models import Connection, Secret
from assistant.identity.tokens import Tokens
from tests.support.installation import MANAGE
from tests.support.services import free_port


def new_key():
    return Fernet.generate_key().decode()


def states():
    return {finding.part: finding.state for finding in doctor.check()}


def test_a_ciphertext_copied_to_another_user_or_provider_is_useless(practice, connect, alice, mallory):
    stolen = connect(alice, "microsoft").sealed
    for user, provider in [(mallory, "microsoft"), (alice, "github")]:
        Connection.objects.filter(pk=connect(user, provider).pk).update(sealed=stolen)
        assert not connections.covers(user, provider, [])
        with pytest.raises(NeedsConnection):
            client.signed_in(user, provider, [])
    Secret.objects.create(name="operation", sealed=stolen)
    with pytest.raises(Unreadable):
        secrets.get("operation")


def test_a_secret_can_be_stored_replaced_and_deleted(db):
    for value in ("first", "第二"):
        secrets.put("model", value)
        assert secrets.get("model") == value
    secrets.delete("model")
    assert secrets.get("model") == ""


def test_after_rotating_the_old_key_can_be_dropped(settings, deputy, connect, alice):
    connect(alice, "github")
    secrets.put("model", "sk-1")
    settings.DEPUTY_VAULT_KEYS = [new_key(), *settings.DEPUTY_VAULT_KEYS]
    assert "newest key: 2" in deputy("vault", "rotate")
    settings.DEPUTY_VAULT_KEYS = settings.DEPUTY_VAULT_KEYS[:1]
    assert (client.signed_in(alice, "github", []).get("user")["login"], secrets.get("model")) == ("alice", "sk-1")


def test_a_key_dropped_too_early_is_reported_and_putting_it_back_repairs_all(settings, deputy, connect, alice):
    connect(alice, "github")
    original, settings.DEPUTY_VAULT_KEYS = settings.DEPUTY_VAULT_KEYS, [new_key()]
    assert states()["Vault"] == "failed"
    with pytest.raises(NeedsConnection):
        client.signed_in(alice, "github", [])
    with pytest.raises(CommandError, match="No key opens 1"):
        deputy("vault", "rotate")
    settings.DEPUTY_VAULT_KEYS += original
    assert states()["Vault"] == "ok"
    assert client.signed_in(alice, "github", []).get("user")


@pytest.mark.slow
def test_a_bad_vault_key_is_one_line_that_does_not_quote_it():
    environment = os.environ | {"DEPUTY_VAULT_KEYS": f"{new_key()},hunter2"}
    result = subprocess.run([sys.executable, MANAGE, "check"], env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("Configuration error: DEPUTY_VAULT_KEYS: key 2")
    assert (result.stderr.count("\n"), "hunter2" in result.stderr) == (1, False)


def test_the_doctor_tells_a_working_provider_from_a_wrong_address(practice, settings, root, api_key):
    api_key(root, "scim")
    assert set(states().values()) == {"ok"}
    settings.DEPUTY_ENTRA_TENANT = "mistyped"
    settings.DEPUTY_GITHUB_API_URL = practice.github.url
    settings.DEPUTY_GRAPH_URL = f"http://127.0.0.1:{free_port()}"
    failed = {part for part, state in states().items() if state == "failed"}
    assert failed == {"Sign-in with Microsoft", "GitHub", "Microsoft 365"}


def test_no_token_shows_in_a_row_session_page_url_log_or_error(visit, practice, root, api_key, caplog):
    caplog.set_level(logging.DEBUG, logger="assistant")
    browser, key = visit(root), api_key(root, "chat")
    browser.add_method("github", "root")
    browser.connect_account("microsoft", "root", ["Mail.Read"])
    browser.post("/connections/github/", {"token": practice.github.issue("root")["access_token"]})
    api, echo = client.signed_in(root, "microsoft", []), " ".join(practice.entra.issued)
    seen = [repr(api), repr(vars(api)), repr(Tokens.of(Connection.objects.first()))]
    practice.graph.fail("GET", "*", status=503, body={"error": {"code": echo, "message": echo}}, times=3)
    practice.graph.fail("GET", "*", status=401, times=3)
    practice.entra.fail("POST", "*", status=400, body={"error": "invalid_request", "error_description": echo}, times=3)
    for _ in range(2):
        with pytest.raises(ServiceError) as raised:
            api.get("me")
        seen += traceback.format_exception(raised.value)
    seen += [
        visit().sign_in("microsoft", "root").text,
        browser.get(browser.connect_account("microsoft", "root").url).text,
    ]
    pages = ["/connections/", "/account/", "/admin/identity/connection/", "/admin/identity/apikey/"]
    seen += [browser.get(page).text for page in pages]
    call_command("dumpdata", stdout=(dump := io.StringIO()))
    seen += [dump.getvalue(), caplog.text, *(str(session.get_decoded()) for session in Session.objects.all())]
    seen += [request.raw_path for service in practice.services for request in service.requests]
    everything, planted = "\n".join(seen), [*practice.entra.issued, *practice.github.issued, key]
    assert "[redacted]" in everything
    assert len(planted) >= 5
    assert [token for token in planted if token in everything] == []
