"""Registering servers, keeping their tools up to date, and marking tools."""

from collections.abc import Iterable

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import actions as approvals
from approvals.audit import actions as audit
from approvals.base.errors import Conflict, Problem
from approvals.base.phrases import phrase
from approvals.models import Approval
from assistant.identity import connections, secrets
from assistant.identity.errors import ServiceError
from assistant.identity.models import Connection, User
from assistant.integrations.mcp import definitions, sessions
from assistant.integrations.mcp.definitions import Definition
from assistant.integrations.mcp.flow import ServerFlow
from assistant.integrations.mcp.models import OAUTH, PROVIDER_PREFIX, Server, ServerTool
from assistant.tools import ToolError

UNREACHED = (ServiceError, ToolError, Problem)
NO_READER = phrase("An admin who has connected their own account must read its tools.")


@audit.atomic()
def save_server(server: Server, secret: str = "", by: User | None = None) -> None:
    """A new URL is another server: it gets neither the old one's secret, nor its tokens, nor the trust in its tools."""
    moved, before = server.moved, Server.objects.select_for_update().filter(pk=server.pk).first()
    if not server.has_oauth or (before and moved and before.issuer == server.issuer):
        server.issuer = ""
    # A secret that was entered before the issuer was known is meant for whichever the server names.
    other_issuer = before is not None and before.issuer not in ("", server.issuer)
    other_way = before is not None and before.provider != server.provider
    if moved or other_issuer or other_way:
        server.suggested_scopes, server.further_scopes = [], []
        _disconnect_everyone(server, by)
    takes_secret = bool(server.client_id) if server.has_oauth else not server.provider
    server.save()
    audit.record(
        "mcp.server_saved",
        actor=by,
        target=server,
        name=server.name,
        host=server.host,
        enabled=server.enabled,
        group=server.group.name if server.group else "",
        provider=server.provider,
        issuer=server.issuer,
        secret=server.store_secret(secret, clear=moved or other_issuer or other_way or not takes_secret),
    )
    if moved:
        for tool in server.tools.all():
            _remove(tool)
    elif not server.enabled:
        _cancel_requests(server.tools.all())
    elif server.group:
        _cancel_requests(server.tools.all(), ~Q(requester__groups=server.group))


@audit.atomic()
def delete_server(server: Server, by: User | None = None) -> None:
    audit.record("mcp.server_deleted", actor=by, target=server, name=server.name)
    secrets.delete(server.secret_name)
    _disconnect_everyone(server, by)
    _cancel_requests(server.tools.all())
    server.delete()


@audit.atomic()
def mark(tool: ServerTool, digest: str, *, read_only: bool, offered: bool = True, by: User | None = None) -> None:
    """`digest` is that of the definition which the admin read."""
    _lock(tool.server)
    if not ServerTool.objects.filter(pk=tool.pk, digest=digest).update(read_only=read_only, offered=offered):
        message = _("The tool %(tool)s changed while you were looking at it. Read it again.")
        raise Conflict(message % {"tool": tool.action})
    if read_only or not offered:
        _cancel_requests([tool])
    audit.record(
        "mcp.tool_marked",
        actor=by,
        target=tool,
        action=tool.action,
        read_only=read_only,
        offered=offered,
        digest=digest,
    )


def refresh(server: Server, by: User | None = None) -> str:
    """Read the server's tools again. Gives what went wrong, if anything; the stored tools then stay."""
    try:
        listed = _discover_and_list(server, by)
    except UNREACHED as error:
        Server.objects.filter(pk=server.pk, url=server.url).update(fault=str(error))
        return str(error)
    with audit.atomic():
        if not _lock(server):
            return _("The server was changed meanwhile.")
        fault = _store_all(server, listed)
        reader = {"listed_by": by} if by else {}
        Server.objects.filter(pk=server.pk).update(listed_at=timezone.now(), fault=fault, **reader)
    return fault


def read_tools_after_connecting(user: User, provider: str, for_run: str) -> None:
    """An admin's new connection takes over the reading of a server's tools, if nobody's can read them."""
    if user.is_superuser and provider.startswith(PROVIDER_PREFIX):
        server = Server.objects.filter(name=provider.removeprefix(PROVIDER_PREFIX), enabled=True).first()
        if server and not (
            server.listed_by and connections.covers(server.listed_by, provider, ()) and not server.fault
        ):
            refresh(server, by=user)


def _discover_and_list(server: Server, by: User | None) -> list[Definition]:
    """Only an admin's own click lets a server say where people sign in."""
    if by and server.has_oauth:
        discover(server, by)
    try:
        return list_tools(server, by)
    except ServiceError as error:
        if error.code != "wants_oauth" or not by or server.has_secret:
            raise
    with audit.atomic():
        if not _lock(server):
            raise ToolError(_("The server was changed meanwhile."))
        server.refresh_from_db()
        server.provider = OAUTH
        save_server(server, by=by)
    discover(server, by)
    return list_tools(server, by)


def discover(server: Server, by: User | None) -> None:
    """Learn which scopes the server suggests and, once, where people sign in."""
    issuer, suggested = ServerFlow(server).discover()
    with audit.atomic():
        unchanged = Server.objects.filter(pk=server.pk, url=server.url, issuer=server.issuer, provider=OAUTH)
        if not unchanged.update(issuer=server.issuer or issuer, suggested_scopes=suggested):
            raise ToolError(_("The server was changed meanwhile."))
        if not server.issuer:
            audit.record("mcp.issuer_found", actor=by, target=server, name=server.name, issuer=issuer)
    server.refresh_from_db()


def list_tools(server: Server, by: User | None = None) -> list[Definition]:
    own = None
    if server.provider:
        reader = by or server.listed_by
        if reader is None or not reader.is_superuser:
            raise ToolError(NO_READER)
        if server.has_oauth and not connections.covers(reader, server.connects_to, ()):
            raise ToolError(NO_READER)
        own = sessions.own_client(server, reader)
        audit.record("mcp.listed", actor=by, subject=reader, target=server, **sessions.connection_used(server, own))
    with sessions.connect(server, own) as session:
        return [definitions.essence(listed) for listed in session.tools()]


@audit.atomic()
def redefine(tool: ServerTool, definition: Definition) -> None:
    """The server now defines the tool differently, so what an admin vouched for is gone."""
    digest = definitions.digest(definition)
    stored = ServerTool.objects.filter(pk=tool.pk).exclude(digest=digest)
    if not _lock(tool.server) or not (before := stored.first()):
        return
    if definitions.fault(definition):
        return _remove(before)
    stored.update(definition=definition, digest=digest, read_only=False)
    audit.record("mcp.tool_changed", target=tool, action=tool.action, lost_mark=before.read_only, digest=digest)


def _lock(server: Server) -> bool:
    return Server.objects.select_for_update().filter(pk=server.pk, url=server.url).first() is not None


def _store_all(server: Server, listed: list[Definition]) -> str:
    usable: dict[str, Definition] = {}
    faults = []
    for definition in listed:
        action = definitions.action(server.name, definition["name"])
        if fault := "it is listed twice" if action in usable else definitions.fault(definition):
            faults.append(f"{action} is left out: {fault}.")
        else:
            usable[action] = definition
    for tool in server.tools.all():
        if usable.get(tool.action, {}).get("name") != tool.name:
            _remove(tool)
        elif definitions.digest(definition := usable.pop(tool.action)) != tool.digest:
            redefine(tool, definition)
    for action, definition in usable.items():
        digest = definitions.digest(definition)
        tool = server.tools.create(name=definition["name"], action=action, definition=definition, digest=digest)
        audit.record("mcp.tool_added", target=tool, action=action, digest=digest)
    return " ".join(faults[:10])


def _disconnect_everyone(server: Server, by: User | None) -> None:
    for connection in Connection.objects.filter(provider=PROVIDER_PREFIX + server.name):
        connections.remove(connection, by)


def _remove(tool: ServerTool) -> None:
    audit.record("mcp.tool_removed", target=tool, action=tool.action, lost_mark=tool.read_only)
    _cancel_requests([tool])
    tool.delete()


def _cancel_requests(tools: Iterable[ServerTool], *whose: Q) -> None:
    for approval in Approval.objects.open().filter(*whose, action__in=[tool.action for tool in tools]):
        approvals.cancel(approval, phrase("This tool has been switched off, or is no longer yours to use."))
