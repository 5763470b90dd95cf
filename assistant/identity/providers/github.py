from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import urlencode

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from assistant.identity.providers.base import Account, Provider
from assistant.identity.transport import Api, Credential

# Fine-grained tokens and GitHub Apps' user tokens have permissions, which no reply lists, in place of scopes.
SCOPELESS = ("github_pat_", "ghu_")


class GitHub(Provider):
    name = "github"
    label = "GitHub"
    prefix = "DEPUTY_GITHUB"
    purpose = _("Repositories, code and activity")
    scopes = {
        "public_repo": _("Star public repositories and write in them, each time you approve"),
        "repo": _("Read your private repositories, and write in them each time you approve"),
        "workflow": _("Change GitHub Actions workflows in a pull request that you approve (the workflow scope)"),
    }
    rare_scopes = ("workflow",)
    implies = {"repo": ("public_repo",)}
    headers = {"Accept": "application/vnd.github+json"}
    paste_help = _("A fine-grained one works too: let it read Contents and, for more, write Issues and Pull requests.")

    @property
    def api_url(self) -> str:
        return settings.DEPUTY_GITHUB_API_URL

    @property
    def origins(self) -> list[str]:
        return [url for url in (*super().origins, settings.DEPUTY_GITHUB_MCP_URL) if url]

    @property
    def git_url(self) -> str:
        return settings.DEPUTY_GITHUB_URL

    def git_username(self, account: str) -> str:
        return "x-access-token"

    @property
    def authorize_url(self) -> str:
        return f"{settings.DEPUTY_GITHUB_URL}/login/oauth/authorize"

    @property
    def token_url(self) -> str:
        return f"{settings.DEPUTY_GITHUB_URL}/login/oauth/access_token"

    @property
    def grants_url(self) -> str:
        return f"{settings.DEPUTY_GITHUB_URL}/settings/applications"

    @property
    def tokens_url(self) -> str:
        return f"{settings.DEPUTY_GITHUB_URL}/settings/tokens"

    def new_token_url(self, scopes: Iterable[str]) -> str:
        query = urlencode({"description": "Deputy", "scopes": ",".join(scopes)})
        return f"{self.tokens_url}/new?{query}"

    def authorize_params(self, account: str) -> dict[str, str]:
        return {"login": account} if account else {"prompt": "select_account"}

    def read_account(self, api: Api) -> Account:
        reply = api.request("GET", "user")
        listed = reply.headers.get("X-OAuth-Scopes")
        return self.account_from(reply.json(), "login", scopes=None if listed is None else self.parse_scopes(listed))

    def granted(self, token: str, stated: list[str] | None, account: Account) -> list[str] | None:
        return None if token.startswith(SCOPELESS) else super().granted(token, stated, account)

    def revoke(self, token: str) -> bool:
        app = Credential(b64encode(f"{self.client_id}:{self.client_secret}".encode()).decode(), prefix="Basic ")
        api = Api(self.api_url, self.label, app, headers=self.headers)
        api.request("DELETE", "applications", self.client_id, "token", json={"access_token": token})
        return True
