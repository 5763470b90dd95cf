import ssl
from collections.abc import Iterator
from datetime import timedelta
from urllib.request import getproxies

from cryptography import x509
from django.conf import settings
from django.utils import timezone

from approvals import notices, quorum, rules
from approvals.base import outgoing
from approvals.base.checkup import Finding
from approvals.models import Approval, Notice, Rule, Switches


def check() -> Iterator[Finding]:
    yield from _policy()
    if Approval.objects.open().filter(expires_at__lt=timezone.now() - timedelta(minutes=1)).exists():
        detail = "Overdue approvals are not being expired."
        yield Finding("Approvals", "warning", detail, "Run `deputy serve`, or `deputy scheduler` and `deputy worker`.")
    yield _certificates()
    yield _proxy()
    yield _mail()
    yield _webhook()


def _policy() -> Iterator[Finding]:
    switches, found = Switches.current(), list(Rule.objects.select_related("group"))
    if switches.stopped:
        yield Finding("Stop switch", "warning", "All guarded actions are stopped.", "Run `deputy policy resume`.")
    faults = [(rule, warning) for rule in found if (warning := rules.warning(rule))]
    for rule, warning in faults:
        fix = f"Change the rule or its approvers, or run `deputy policy remove {rule.pk}`."
        yield Finding("Rules", "warning", f"Rule {rule.pk} ({rule}): {warning}", fix)
    if not faults:
        yield Finding("Rules", "ok", f"Rules in force: {len(found)}." if found else "None, so the defaults apply.")
    if switches.self_approval and quorum.admins().count() > 1:
        detail = "Self-approval is on, but has no effect with more than one admin."
        yield Finding("Rules", "warning", detail, "Run `deputy policy self-approval off`.")


def _certificates() -> Finding:
    part, file = "Certificates", settings.DEPUTY_CA_FILE
    try:
        outgoing.tls()
    except ssl.SSLError:  # DEPUTY_CA_FILE was read at the start.
        return Finding(part, "failed", "SSL_CERT_FILE holds no certificate.", "Name a file of PEM certificates.")
    if not file:
        return Finding(part, "ok", "The system's are trusted. DEPUTY_CA_FILE adds a private CA.")
    found = x509.load_pem_x509_certificates(settings.DEPUTY_CA_CERTIFICATES.encode())
    if expired := [each for each in found if each.not_valid_after_utc < timezone.now()]:
        detail = (
            f"{expired[0].subject.rfc4514_string()} in {file} expired on {expired[0].not_valid_after_utc:%Y-%m-%d}."
        )
        return Finding(
            part,
            "failed" if expired == found else "warning",
            detail,
            "Put the CA's current certificate in DEPUTY_CA_FILE.",
        )
    return Finding(part, "ok", f"The system's are trusted, and those in {file} ({len(found)}).")


def _proxy() -> Finding:
    named = getproxies()
    if not (proxy := named.get("https") or named.get("all") or named.get("http")):
        return Finding("Proxy", "off", "Services are reached directly.", "Set HTTPS_PROXY if this network needs one.")
    address = proxy.rpartition("@")[2]  # Without the password.
    return Finding("Proxy", "ok", f"{address}, except for: {named.get('no') or 'nothing'}. This check makes no call.")


def _mail() -> Finding:
    part = "Mail to approvers"
    if not settings.DEPUTY_SMTP_HOST:
        return Finding(part, "off", "Approvers see requests in their inbox only.", "Set DEPUTY_SMTP_HOST.")
    server, fix = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}", "Check the DEPUTY_SMTP_* settings."
    try:
        with notices.mail_server():
            pass
    except (OSError, ValueError) as error:
        return Finding(part, "failed", f"{server} cannot be used: {outgoing.known_cause(error) or error}", fix)
    if stuck := Notice.objects.exclude(recipient=None).exclude(error="").last():
        return Finding(part, "warning", f"A mail to {stuck.recipient} failed ({stuck.error}); it is tried again.", fix)
    return Finding(part, "ok", f"{server} accepts the connection.")


def _webhook() -> Finding:
    part = "Approval webhook"
    if not settings.DEPUTY_WEBHOOK_URL:
        return Finding(part, "off", "Not set up.", "Set DEPUTY_WEBHOOK_URL and DEPUTY_WEBHOOK_SECRET.")
    if stuck := Notice.objects.filter(recipient=None).exclude(error="").last():
        return Finding(part, "warning", f"A call failed ({stuck.error}); it is tried again.", "Check the receiver.")
    return Finding(part, "ok", "Set up, with no failed call waiting. This check makes no call.")
