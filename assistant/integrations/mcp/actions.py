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
from assistant.identity import secrets
from assistant.identity.errors import ServiceError
from assistant.identity.models import User
from assistant.integrations.mcp import definitions, sessions
from assistant.integrations.mcp.definitions import Definition
from assistant.integrations.mcp.models import Server, ServerTool
from assistant.tools import ToolError

UNREACHED = (ServiceError, ToolError, Problem)


@audit.atomic()
def save_server(server: Server, secret: str = "", by: User | None = None) -> None:
    """A new URL is another server: it gets neither the old one's secret nor the trust in its tools."""
    moved = server.moved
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
        secret=server.store_secret(secret, clear=moved or bool(server.provider)),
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
        listed = list_tools(server, by)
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


def list_tools(server: Server, by: User | None = None) -> list[Definition]:
    own = None
    if server.provider:
        reader = by or server.listed_by
        if reader is None or not reader.is_superuser:
            raise ToolError(_("An admin who has connected their own account must read its tools."))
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


def _remove(tool: ServerTool) -> None:
    audit.record("mcp.tool_removed", target=tool, action=tool.action, lost_mark=tool.read_only)
    _cancel_requests([tool])
    tool.delete()


def _cancel_requests(tools: Iterable[ServerTool], *whose: Q) -> None:
    for approval in Approval.objects.open().filter(*whose, action__in=[tool.action for tool in tools]):
        approvals.cancel(approval, phrase("This tool has been switched off, or is no longer yours to use."))
