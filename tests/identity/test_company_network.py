"""Each outgoing client, behind a proxy and a private CA. The names in .test are known to the proxy alone."""

from contextlib import closing
from uuid import uuid4

import pytest
from aiosmtpd.controller import Controller
from cryptography.hazmat.primitives.serialization import Encoding
from django.utils import timezone

from approvals import doctor, notices
from approvals.models import Notice
from assistant.feishu import client as feishu
from assistant.identity import client, connections, entra
from assistant.identity.errors import ServiceError
from assistant.monitoring.traces import spans
from assistant.tools import mcp
from config.settings.outgoing import read_certificates
from tests.fixtures.outgoing import listening
from tests.support.collector import Collector
from tests.support.installation import Installation
from tests.support.services import free_port

UNTRUSTED = "Its certificate is not trusted. If a private CA signed it, name that CA in DEPUTY_CA_FILE."


@pytest.fixture
def inside(behind_tls, proxy):
    proxy.use()
    return lambda url: behind_tls(url, host="service.test")


@pytest.fixture
def works_once_trusted(private_ca):
    def check(call):
        with pytest.raises(ServiceError, match=UNTRUSTED):
            call()
        private_ca.trust()
        return call()

    return check


def test_a_connection_is_renewed_and_used(practice, connect, alice, inside, works_once_trusted, settings):
    connect(alice, "microsoft", expires_in=0)
    settings.DEPUTY_ENTRA_URL, settings.DEPUTY_GRAPH_URL = inside(practice.entra.url), inside(settings.DEPUTY_GRAPH_URL)
    me = works_once_trusted(lambda: client.signed_in(alice, "microsoft", []).get("me"))
    assert me["mail"] == "alice@contoso.example"


def test_entras_keys_are_read(practice, inside, works_once_trusted, settings, monkeypatch):
    settings.DEPUTY_ENTRA_URL = inside(practice.entra.url)
    monkeypatch.setattr(practice.entra, "url", settings.DEPUTY_ENTRA_URL)
    assert works_once_trusted(entra.fetch_directory).keys


def test_an_mcp_server_is_listed(practice, inside, works_once_trusted):
    url = inside(f"{practice.wiki.url}/mcp")

    def tools():
        with mcp.connect(client.Api(url, "Wiki", client.Credential(practice.wiki.secret)), url, "Wiki") as session:
            return session.tools()

    assert len(works_once_trusted(tools)) == 3


def test_feishu_is_reached(practice, inside, works_once_trusted, settings):
    settings.DEPUTY_FEISHU_URL = inside(practice.feishu.url)
    assert works_once_trusted(feishu.bot_name)


@pytest.mark.parametrize("connecting", [False, True])
def test_a_person_signs_in_and_connects_or_reads_why_not(
    visit, practice, bob, inside, private_ca, settings, connecting
):
    browser, hidden = visit(bob if connecting else None), inside(practice.github.url)
    start = connections.connect_path("github", ()) if connecting else "/sign-in/github/"

    def attempt():
        settings.DEPUTY_GITHUB_URL = practice.github.url  # The browser's part.
        callback = browser.consent(start, "github", "alice")
        settings.DEPUTY_GITHUB_URL = hidden
        return browser.get(callback.removeprefix("http://127.0.0.1"), follow=True).text

    assert f"GitHub could not be reached. {UNTRUSTED}" in attempt()
    private_ca.trust()
    attempt()
    assert (browser.person.connections if connecting else browser.person.socialaccount_set).exists()


def test_the_webhook_is_called(alice, root, ask, vote, queue, inside, private_ca, settings):
    def answer(caller):
        caller.recv(65536)
        caller.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
        caller.recv(65536)

    with listening(answer) as port:
        settings.DEPUTY_WEBHOOK_URL, settings.DEPUTY_WEBHOOK_SECRET = inside(f"http://127.0.0.1:{port}/"), "secret"
        vote(ask(alice, decider="admins"), alice)
        queue.work()
        assert Notice.objects.get().error == UNTRUSTED
        private_ca.trust()
        Notice.objects.update(due_at=timezone.now())
        notices.deliver(Notice.objects.get().pk)
    assert not Notice.objects.exists()


def test_the_mail_server_is_trusted(db, private_ca, settings):
    server = Controller(object(), "127.0.0.1", free_port(), tls_context=private_ca.server_context(), ready_timeout=60)
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST = settings.DEPUTY_SMTP_HOST = "127.0.0.1"
    settings.EMAIL_PORT, settings.EMAIL_USE_TLS = server.port, True
    try:
        assert finding("Mail to approvers").detail.endswith(UNTRUSTED)
        private_ca.trust()
        assert finding("Mail to approvers").state == "ok"
    finally:
        server.stop()


def test_traces_reach_their_collector(inside, private_ca, settings):
    private_ca.trust()
    with closing(Collector()) as collector:
        settings.DEPUTY_OTLP_URL, run = inside(collector.url), uuid4()
        spans.tracer.cache_clear()
        spans.send("run", trace_id=run, key="run", parent=None, during=(timezone.now(),) * 2, attributes={})
        spans.tracer().span_processor.shutdown()
        spans.tracer.cache_clear()
        assert collector.paths(str(run)) == ["run"]


def finding(part):
    return next(found for found in doctor.check() if found.part == part)


def test_doctor_shows_the_proxy_without_its_password_and_names_an_expired_ca(db, proxy, private_ca, time_machine):
    proxy.use("deputy:hunter2")
    private_ca.trust()
    assert finding("Proxy").detail.startswith(f"{proxy.url.removeprefix('http://')}, except")
    assert finding("Certificates").state == "ok"
    time_machine.move_to(private_ca.certificate.not_valid_after_utc.timestamp() + 60)
    assert finding("Certificates").state == "failed"
    assert f"CN=Contoso CA in {private_ca.file} expired" in finding("Certificates").detail


def test_a_ca_file_reads_the_same_however_it_was_exported(private_ca, tmp_path):
    pem, file = private_ca.file.read_bytes(), tmp_path / "ca.cer"
    for content in (
        b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n"),
        "# 根证书\n".encode() + pem,
        private_ca.certificate.public_bytes(Encoding.DER),
    ):
        file.write_bytes(content)
        assert read_certificates(str(file)) == pem.decode()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("DEPUTY_CA_FILE={folder}/absent.pem", "absent.pem: No such file"),
        ("DEPUTY_CA_FILE={folder}/settings", "settings holds no certificate"),
        ("HTTPS_PROXY=http://me:hunter2/x@proxy.test:3128", "HTTPS_PROXY must be like"),
    ],
)
@pytest.mark.slow
def test_doctor_names_a_bad_ca_file_or_proxy_in_dotenv(closed_network, tmp_path, line, cause):
    (file := tmp_path / "settings").write_text(line.format(folder=tmp_path))
    result = Installation(tmp_path, scaled=False, DEPUTY_ENV_FILE=str(file)).run("doctor", check=False)
    assert result.returncode
    assert cause in result.stderr
    assert "hunter2" not in result.stderr
