"""Sign-in and connected accounts."""

import re

from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

from config import environment
from config.settings.core import DEPUTY_VAULT_KEYS


def _check_vault_keys() -> None:
    for position, key in enumerate(DEPUTY_VAULT_KEYS or [""], start=1):
        try:
            Fernet(key)
        except ValueError:
            raise ImproperlyConfigured(
                f"DEPUTY_VAULT_KEYS: key {position} is not a Fernet key. Make one with `openssl rand -base64 32`."
            ) from None


def _registration(prefix: str) -> tuple[str, str]:
    client_id, secret = environment.text(f"{prefix}_CLIENT_ID"), environment.text(f"{prefix}_CLIENT_SECRET")
    if client_id and not secret:
        raise ImproperlyConfigured(f"{prefix}_CLIENT_SECRET must be set when {prefix}_CLIENT_ID is.")
    return client_id, secret


_check_vault_keys()

DEPUTY_ENTRA_CLIENT_ID, DEPUTY_ENTRA_CLIENT_SECRET = _registration("DEPUTY_ENTRA")
DEPUTY_ENTRA_TENANT = environment.text("DEPUTY_ENTRA_TENANT", "organizations").lower()
if not re.fullmatch(r"[a-z0-9][a-z0-9._-]*", DEPUTY_ENTRA_TENANT):
    raise ImproperlyConfigured("DEPUTY_ENTRA_TENANT must be a tenant's id or domain, or 'organizations'.")
DEPUTY_ENTRA_ALLOWED_TENANTS = [tenant.lower() for tenant in environment.names("DEPUTY_ENTRA_ALLOWED_TENANTS")]
DEPUTY_ENTRA_URL = environment.url("DEPUTY_ENTRA_URL", "https://login.microsoftonline.com", origin=True)
DEPUTY_GRAPH_URL = environment.url("DEPUTY_GRAPH_URL", "https://graph.microsoft.com", origin=True)

DEPUTY_GITHUB_CLIENT_ID, DEPUTY_GITHUB_CLIENT_SECRET = _registration("DEPUTY_GITHUB")
DEPUTY_GITHUB_ORGANIZATIONS = environment.names("DEPUTY_GITHUB_ORGANIZATIONS")
DEPUTY_GITHUB_URL = environment.url("DEPUTY_GITHUB_URL", "https://github.com")
DEPUTY_GITHUB_API_URL = environment.url(
    "DEPUTY_GITHUB_API_URL",
    "https://api.github.com" if DEPUTY_GITHUB_URL == "https://github.com" else f"{DEPUTY_GITHUB_URL}/api/v3",
)
# An Enterprise Server's tokens must not go to github.com's MCP server.
DEPUTY_GITHUB_MCP_URL = environment.url(
    "DEPUTY_GITHUB_MCP_URL",
    "https://api.githubcopilot.com/mcp" if DEPUTY_GITHUB_API_URL == "https://api.github.com" else "",
)

DEPUTY_GITEE_CLIENT_ID, DEPUTY_GITEE_CLIENT_SECRET = _registration("DEPUTY_GITEE")
DEPUTY_GITEE_URL = environment.url("DEPUTY_GITEE_URL", "https://gitee.com")

DEPUTY_SIGN_IN_METHODS = environment.names("DEPUTY_SIGN_IN_METHODS", "microsoft,github")
if not set(DEPUTY_SIGN_IN_METHODS) <= {"microsoft", "github"}:
    raise ImproperlyConfigured("DEPUTY_SIGN_IN_METHODS may list only microsoft and github.")
DEPUTY_LINK_HOURS = environment.number("DEPUTY_LINK_HOURS", 72)
SESSION_COOKIE_AGE = environment.number("DEPUTY_SESSION_HOURS", 14 * 24) * 3600

# What the layers above must do: see assistant/identity/hooks.py.
DEPUTY_AFTER_CONNECTING = [
    "assistant.agent.await_connection.resume",
    "assistant.integrations.mcp.actions.read_tools_after_connecting",
    "assistant.schedules.actions.resume_after_connecting",
]
DEPUTY_AFTER_OFFBOARDING = [
    "approvals.actions.revoke_permissions_of",
    "assistant.schedules.actions.delete_all_of",
    "assistant.agent.actions.stop_all_of",
    "assistant.abilities.coding.aborting.abort_tasks_of_leaver",
    "assistant.feishu.linking.unlink",
]

AUTH_USER_MODEL = "identity.User"
IDENTITY_APPS = ["assistant.identity", "allauth", "allauth.account", "allauth.socialaccount"]
IDENTITY_MIDDLEWARE = ["allauth.account.middleware.AccountMiddleware", "assistant.identity.middleware.time_zone"]
LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = "/"

# No passwords, no stored tokens, and an address neither identifies nor links anyone.
SOCIALACCOUNT_ONLY = True
SOCIALACCOUNT_STORE_TOKENS = False
SOCIALACCOUNT_EMAIL_AUTHENTICATION = False
SOCIALACCOUNT_REQUESTS_TIMEOUT = 10
SOCIALACCOUNT_ADAPTER = "assistant.identity.sign_in.adapters.SocialAdapter"
ACCOUNT_ADAPTER = "assistant.identity.sign_in.adapters.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_UNIQUE_EMAIL = False
