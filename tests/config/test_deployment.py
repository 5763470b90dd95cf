"""The settings and files of a production deployment. tests/e2e/test_scaled.py runs one."""

import base64
import runpy
import traceback
from pathlib import Path

import pytest
import yaml
from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

from config.settings import core
from tests.support.installation import Installation

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.slow
def test_djangos_deployment_checks_pass_on_https(tmp_path):
    deputy = Installation(tmp_path, DATABASE_URL="", DEPUTY_BASE_URL="https://deputy.contoso.example")
    assert "no issues (1 silenced)" in deputy.run("check", "--deploy", "--fail-level", "WARNING").stdout


@pytest.mark.parametrize(
    ("scheme", "name", "value", "cause"),
    [
        ("http", "DEPUTY_SECRET_KEY", "django-insecure-" + "k3v9" * 12, "is a placeholder"),
        ("http", "DEPUTY_AUDIT_KEY", "CHANGE_ME", "is a placeholder"),
        ("http", "DEPUTY_WEBHOOK_SECRET", "<a random text>", "is a placeholder"),
        ("https", "DEPUTY_METRICS_TOKEN", "hunter2", "at least 32 random characters"),
        ("https", "DEPUTY_AUDIT_KEY", "ab" * 30, "at least 32 random characters"),
        ("https", "DATABASE_URL", "postgresql://deputy:changeme@db/deputy", "is a placeholder"),
        ("https", "REDIS_URL", "redis://:password@redis", "is a placeholder"),
    ],
)
def test_a_guessable_secret_is_refused_by_name(monkeypatch, scheme, name, value, cause):
    monkeypatch.setattr(core, "DEPUTY_BASE_URL", f"{scheme}://deputy.contoso.example")
    runpy.run_path(CHECKOUT / "config/settings/strength.py")
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=f"{name} .*{cause}") as refusal:
        runpy.run_path(CHECKOUT / "config/settings/strength.py")
    assert value not in str(refusal.value)


def test_a_vault_key_may_be_written_as_openssl_writes_it(monkeypatch):
    key = b"\xfb\xff" * 16
    monkeypatch.setenv("DEPUTY_VAULT_KEYS", base64.b64encode(key).decode())
    [read] = runpy.run_path(CHECKOUT / "config/settings/core.py")["DEPUTY_VAULT_KEYS"]
    assert Fernet(read).decrypt(Fernet(base64.urlsafe_b64encode(key)).encrypt(b"token")) == b"token"


def test_only_the_sandbox_worker_has_the_docker_socket_and_only_nginx_has_ports():
    services = yaml.safe_load((CHECKOUT / "compose.yaml").read_text())["services"]
    assert [name for name, service in services.items() if "docker.sock" in str(service)] == ["sandbox"]
    assert [name for name, service in services.items() if "ports" in service] == ["nginx"]


@pytest.mark.parametrize("password", ["hun/ter2", "1234/ter2", "/hunter2", "hun?ter2", "hun@x/ter2", "hun/x?a=ter2"])
@pytest.mark.parametrize(("name", "scheme"), [("DATABASE_URL", "postgresql"), ("REDIS_URL", "redis")])
def test_a_password_that_breaks_its_url_is_refused_and_not_shown(monkeypatch, name, scheme, password):
    monkeypatch.setenv(name, f"{scheme}://deputy:{password}@127.0.0.1/0")
    with pytest.raises(ImproperlyConfigured, match=f"{name} .*%2F") as refusal:
        runpy.run_path(CHECKOUT / "config/settings/storage.py")
    assert not any(part in "".join(traceback.format_exception(refusal.value, limit=0)) for part in ("hun", "ter2"))


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("DATABASE_URL", "postgresql://deputy:a%2Fb@[::1]:5432/deputy"),
        ("DATABASE_URL", "postgresql://deputy:a#b@c@one:5432,two:5433/deputy"),
        ("DATABASE_URL", "postgresql:///deputy?host=/run/postgresql&user=me@contoso"),
        ("DATABASE_URL", "sqlite:////home/me@contoso/deputy.sqlite3"),
        ("REDIS_URL", "rediss://:a%2Fb@redis:6380/1?ssl_cert_reqs=required"),
    ],
)
def test_an_unusual_url_that_works_is_accepted(monkeypatch, name, url):
    monkeypatch.setenv(name, url)
    runpy.run_path(CHECKOUT / "config/settings/storage.py")
