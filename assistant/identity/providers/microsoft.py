from urllib.parse import unquote

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from assistant.identity.providers.base import Account, Provider
from assistant.identity.transport import Api


class Microsoft(Provider):
    name = "microsoft"
    label = "Microsoft 365"
    prefix = "DEPUTY_ENTRA"
    purpose = _("Mail, calendar and files")
    scopes = {
        "User.Read": _("See your name and address"),
        "offline_access": _("Stay connected"),
        "Mail.Read": _("Read your mail"),
        "Mail.Send": _("Send mail as you, each time you approve"),
        "Mail.ReadWrite": _("Sort your mail and save drafts, each time you approve"),
        "Calendars.Read": _("Read your calendar"),
        "Calendars.ReadWrite": _("Change your calendar, each time you approve"),
        "User.ReadBasic.All": _("Find colleagues by name"),
        "Files.Read": _("Read your OneDrive files"),
    }
    base_scopes = ("User.Read", "offline_access")
    default_scopes = ("Mail.Read",)
    implies = {
        "Mail.ReadWrite": ("Mail.Read",),
        "Calendars.ReadWrite": ("Calendars.Read",),
        "Files.Read.All": ("Files.Read",),
        "Files.ReadWrite": ("Files.Read",),
        "User.Read.All": ("User.ReadBasic.All",),
        "User.ReadWrite": ("User.Read",),
    }
    concurrency = 4  # Graph's limit for one app and mailbox.
    refresh_names_scopes = True

    @property
    def authority(self) -> str:
        return f"{settings.DEPUTY_ENTRA_URL}/{settings.DEPUTY_ENTRA_TENANT}"

    @property
    def api_url(self) -> str:
        return f"{settings.DEPUTY_GRAPH_URL}/v1.0"

    @property
    def authorize_url(self) -> str:
        return f"{self.authority}/oauth2/v2.0/authorize"

    @property
    def token_url(self) -> str:
        return f"{self.authority}/oauth2/v2.0/token"

    @property
    def grants_url(self) -> str:
        return "https://myapplications.microsoft.com/"

    def authorize_params(self, account: str) -> dict[str, str]:
        return {"login_hint": account} if account else {"prompt": "select_account"}

    def read_account(self, api: Api) -> Account:
        profile = api.get("me", params={"$select": "id,mail,userPrincipalName"})
        return self.account_from(profile, "mail", "userPrincipalName")

    def parse_scopes(self, text: str) -> list[str]:
        # These three only shape the ID token, and Entra lists them whether or not they were asked for.
        return [scope for scope in super().parse_scopes(unquote(text)) if scope not in ("openid", "profile", "email")]

    def normalise(self, scope: str) -> str:
        """Entra may answer with "https://graph.microsoft.com/mail.read" for "Mail.Read"."""
        short = scope.rpartition("/")[2]
        return next((known for known in (*self.scopes, *self.implies) if known.lower() == short.lower()), short)
