"""Reading the sources side by side. One that fails never takes the others with it."""

from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace

import structlog
from django.utils.translation import gettext as _

from approvals import rules
from approvals.audit import actions as audit
from approvals.base import phrases
from approvals.base.errors import Problem
from approvals.base.long_calls import long_call
from approvals.base.threads import Pool
from assistant.abilities.reports.parts import Coverage, Findings, Period
from assistant.abilities.reports.sources import Origin
from assistant.chat.models import ToolCall
from assistant.identity import client, connections, providers
from assistant.identity.errors import NeedsConnection, ServiceError
from assistant.identity.models import User
from assistant.tools import Context, ToolError

log = structlog.get_logger(__name__)


def require_an_account(user: User, origins: list[Origin]) -> None:
    """With no source to read, ask once for all that the first service can give. With any, the others are gaps."""
    available = connections.available(user)
    allowed = [
        origin for origin in origins if origin.provider in available and not rules.refusal(origin.tool, user=user)
    ]
    if allowed and not any(connections.covers(user, origin.provider, origin.scopes) for origin in allowed):
        provider = allowed[0].provider
        scopes = {scope for origin in allowed if origin.provider == provider for scope in origin.scopes}
        client.signed_in(user, provider, scopes)  # It raises NeedsConnection, with the reason.


def collect(context: Context, period: Period, origins: list[Origin]) -> dict[Origin, Findings]:
    found = {origin: Findings() for origin in origins}
    pool = Pool(len(origins), "report")
    try:
        work = {
            origin: pool.submit(_read_or_note_gap, context, period, origin, findings)
            for origin, findings in found.items()
        }
        _watch(context, work, found)
    finally:
        pool.shutdown(wait=False)  # After a stop, nobody waits for a slow source.
    context.progress("")
    return found


def _watch(context: Context, work: dict[Origin, Future[None]], found: dict[Origin, Findings]) -> None:
    shown = ""
    while busy := {origin: future for origin, future in work.items() if not future.done()}:
        progress = " · ".join(_progress(origin, found[origin], origin in busy) for origin in work)
        if progress != shown:
            context.progress(shown := progress)
        with long_call():
            wait(busy.values(), timeout=1, return_when=FIRST_COMPLETED)
    for future in work.values():
        future.result()


def _progress(origin: Origin, findings: Findings, busy: bool) -> str:
    if busy:
        found = findings.size or _("reading")
        return f"{_(origin.label)}: {found}…"
    found = _("unavailable") if findings.coverage == Coverage.UNAVAILABLE else findings.size
    return f"{_(origin.label)}: {found}"


def _read_or_note_gap(context: Context, period: Period, origin: Origin, findings: Findings) -> None:
    if why := _read(context, period, origin, findings):
        findings.failed = True
        findings.gaps.append(why)


def _read(context: Context, period: Period, origin: Origin, findings: Findings) -> str:
    """Gives why the source could not be read to its end."""
    call, user = ToolCall(pk=context.call_id), context.user
    if refusal := rules.refusal(origin.tool, user=user):
        audit.record(
            "tool.failed", actor=user, target=call, action=origin.tool, outcome="refused", via="generate_report"
        )
        return phrases.translated(refusal) + " " + _("Only an admin can change that.")
    try:
        api = client.signed_in(user, origin.provider, origin.scopes)
        used = {"provider": origin.provider, "connection": api.connection_id, "account": api.account}
        audit.record("tool.called", actor=user, target=call, action=origin.tool, via="generate_report", **used)
        origin.read(replace(context, client=api), period, findings)
    except NeedsConnection as need:
        return _explain(need, findings)
    except (ServiceError, ToolError, Problem) as error:
        return str(error)
    except Exception:
        log.exception("report source broke", tool=origin.tool)
        return _("Reading it broke. An admin finds the cause in Deputy's log.")
    return ""


def _explain(need: NeedsConnection, findings: Findings) -> str:
    provider = providers.get(need.provider)
    names = {"provider": provider.label}
    if not provider.configured and not provider.new_token_url(need.scopes):
        return _("An admin must set up %(provider)s.") % names
    findings.fix = _("Connect %(provider)s") % names, connections.connect_url(need.provider, need.scopes)
    if need.reason == "scope":
        return _("You have not allowed Deputy to read it.")
    if need.refusal:
        return need.translated
    return _("The connection has expired.") if need.reason == "expired" else _("No account is connected.")
