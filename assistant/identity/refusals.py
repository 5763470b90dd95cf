"""Why a provider refused a sign-in or a token, in words for the person.

Providers' error texts are for developers and can be forged in a URL, so only a code is taken from them.
"""

import re

from django.utils.translation import gettext_noop

from approvals.base.phrases import phrase

DISABLED = "AADSTS50057"
GROUPS_UNREAD = "groups_unread"  # Deputy's own.

# Entra's numbers, and the codes of OAuth and of GitHub.
CAUSES = {
    "50057": gettext_noop("This account is disabled in Microsoft Entra. Ask your admin."),
    "50014 50020 50034 51004": gettext_noop("This account is not in your organisation's directory. Ask your admin."),
    "50053": gettext_noop("Microsoft Entra has locked this account, or blocked the sign-in. Ask your admin."),
    "50055 50132 50133 50135 50144 50173": gettext_noop(
        "Your password has changed or expired, or your sessions were revoked. Sign in to Microsoft again."
    ),
    "50072 50074 50076 50078 50079 53004": gettext_noop(
        "Your organisation asks for multifactor authentication. Sign in to Microsoft again."
    ),
    "70043": gettext_noop("Your organisation asks you to sign in to Microsoft again at fixed intervals."),
    "70008 700082": gettext_noop("Microsoft ended this access, because it was not used for a long time."),
    "50105": gettext_noop("You are not assigned to Deputy in Microsoft Entra. Ask your admin."),
    "50097 53000 53001": gettext_noop("Your organisation allows this only from a device that it manages."),
    "50131 53002 53003 530035 500212 500213": gettext_noop(
        "Your organisation's access policy does not allow this. Ask your admin."
    ),
    "65001 90094 90095 consent_required": gettext_noop(
        "Your organisation requires an admin to approve Deputy's permissions in Microsoft Entra first."
    ),
    "70002 7000215 7000222 invalid_client incorrect_client_credentials": gettext_noop(
        "Deputy's client secret is wrong or has expired. An admin has to replace it."
    ),
    "70001 7000112": gettext_noop("Deputy's app is disabled in Microsoft Entra. An admin has to enable it."),
    "90002 700011 700016": gettext_noop(
        "Entra cannot find Deputy's app. An admin has to check DEPUTY_ENTRA_TENANT and DEPUTY_ENTRA_CLIENT_ID."
    ),
    "65005 70011 650056 650057": gettext_noop(
        "Deputy's app lacks a permission in Microsoft Entra. An admin has to correct the app registration."
    ),
    "50011 700025 9002325 redirect_uri_mismatch": gettext_noop(
        "Deputy's redirect address is not registered as it should be. An admin has to correct the app registration."
    ),
    "50194": gettext_noop("Deputy's app is registered for one tenant. An admin has to set DEPUTY_ENTRA_TENANT."),
    "unverified_user_email": gettext_noop("GitHub wants you to verify your email address first."),
    GROUPS_UNREAD: gettext_noop(
        "Your groups could not be read from Microsoft Graph. Try again. If it stays so, an admin has to check "
        "that Deputy's app may use User.Read."
    ),
    "65004 access_denied": gettext_noop("You cancelled, so nothing has changed."),
}
BY_CODE = {f"AADSTS{code}" if code.isdigit() else code: cause for key, cause in CAUSES.items() for code in key.split()}


def code_in(provider_said: str) -> str:
    """Entra's number wins: the OAuth code beside it, such as `access_denied`, stands for many causes."""
    if numbered := re.search(r"\bAADSTS\d{1,10}\b", provider_said):
        return numbered[0]
    return next((word for word in re.findall(r"\w+", provider_said) if word in BY_CODE), "")


def cause_of(code: str) -> str:
    """A phrase, with Entra's number for the admin to look up. "" if the code says nothing."""
    if not code.startswith("AADSTS"):
        return phrase(BY_CODE[code]) if code in BY_CODE else ""
    cause = phrase(BY_CODE[code]) if code in BY_CODE else phrase("Microsoft Entra refused. Tell your admin this code.")
    return phrase("%(cause)s (%(code)s)", cause=cause, code=code)
