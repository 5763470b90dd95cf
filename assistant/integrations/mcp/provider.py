"""A server with its own OAuth, as a service that a person connects to."""

from urllib.parse import urlsplit

from django.db import transaction
from django.utils.translation import gettext as _

from assistant.identity.client import Api
from assistant.identity.models import User
from assistant.identity.providers import Account, Provider, Stored
from assistant.identity.providers.base import plain_scopes
from assistant.integrations.mcp.flow import ServerFlow
from assistant.integrations.mcp.models import OAUTH, PROVIDER_PREFIX, Server


class ServerProvider(Provider):
    def __init__(self, server: Server) -> None:
        self.server, self.name, self.label = server, PROVIDER_PREFIX + server.name, server.name
        self.purpose = _("MCP server at %(host)s") % {"host": server.host}
        self.flow = ServerFlow(server)
        self._ceiling = self.parse_scopes(server.scopes)
        self.base_scopes = tuple(self._ceiling or server.suggested_scopes)
        self.scopes = {scope: scope for scope in self._ceiling or (*self.base_scopes, *server.further_scopes)}
        if server.issuer:
            hosts = {"issuer": urlsplit(server.issuer).netloc, "host": server.host}
            self.connect_help = _("You sign in at %(issuer)s. Deputy uses that access only at %(host)s.") % hosts

    @property
    def api_url(self) -> str:
        return self.server.url

    @property
    def configured(self) -> bool:
        return bool(self.server.issuer)

    def is_open_to(self, user: User) -> bool:
        """An admin's connection reads the tools, whichever group they are for."""
        server = self.server
        if not server.pk or not server.enabled:
            return False
        return user.is_superuser or not server.group_id or user.groups.filter(pk=server.group_id).exists()

    def read_account(self, api: Api) -> Account:
        """MCP has no way to ask whose a token is. The id says only which server it is for."""
        return Account(self.server.binding, "")

    def issued(self, account_id: str) -> bool:
        return account_id == self.server.binding

    @transaction.atomic
    def admit_scopes(self, scopes: list[str]) -> bool:
        row = Server.objects.select_for_update().filter(pk=self.server.pk, url=self.server.url)
        if self._ceiling or not (server := row.first()):
            return super().admit_scopes(scopes)
        row.update(further_scopes=(further := plain_scopes([*server.further_scopes, *scopes])))
        return set(scopes) <= set(further)


def _get(name: str) -> Provider:
    short = name.removeprefix(PROVIDER_PREFIX)
    return ServerProvider(Server.objects.filter(name=short, provider=OAUTH).first() or Server(name=short))


def _all() -> list[Provider]:
    return [ServerProvider(server) for server in Server.objects.filter(provider=OAUTH)]


STORED = Stored(PROVIDER_PREFIX, _get, _all)
