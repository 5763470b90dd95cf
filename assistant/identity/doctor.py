from collections.abc import Iterator

from django.conf import settings

from approvals.base.checkup import Finding
from approvals.base.scopes import SCIM
from assistant.identity import actions, entra, providers, provisioning, secrets
from assistant.identity.errors import ServiceError
from assistant.identity.models import ApiKey, Connection, ProvisionedPerson
from assistant.identity.providers import Provider
from assistant.identity.sign_in.methods import offered


def check() -> Iterator[Finding]:
    yield _vault()
    if not actions.admins_exist():
        yield Finding("Admins", "warning", "There is no admin yet.", "Open the link that `deputy serve` prints.")
    yield from _sign_in()
    yield from _directory()
    yield from map(_provider, providers.all())


def _vault() -> Finding:
    readable, stored = secrets.count_readable()
    if readable == stored:
        return Finding("Vault", "ok", f"The keys open every stored value ({stored}).")
    fix = "Add the earlier key to the end of DEPUTY_VAULT_KEYS, or have those accounts connected again."
    return Finding("Vault", "failed", f"No key opens {stored - readable} of {stored} stored values.", fix)


def _sign_in() -> Iterator[Finding]:
    if not offered():
        yield Finding(
            "Sign-in", "off", "By one-time link only.", "Register an Entra or GitHub app (docs/running/sign-in.md)."
        )
    if "microsoft" in offered():
        yield _entra()
    if "github" in offered():
        members = ", ".join(settings.DEPUTY_GITHUB_ORGANIZATIONS)
        yield Finding(
            "Sign-in with GitHub", "ok", f"Open to {f'members of {members} and ' * bool(members)}invited people."
        )


def _directory() -> Iterator[Finding]:
    provisioned = ProvisionedPerson.objects.exclude(scim_id=None).count()
    admins_keys = ApiKey.objects.filter(revoked_at=None, user__is_active=True, user__is_superuser=True)
    scim_keys = [key for key in admins_keys if SCIM in key.scopes]
    if not scim_keys and provisioned:
        fix = "Run `deputy apikeys create ADMIN --scope scim`, and give the key to Entra."
        yield Finding("Directory", "failed", "No admin has a SCIM key any longer, so leavers stay in.", fix)
    elif not scim_keys:
        yield Finding("Directory", "off", "No key has the scope scim.", "See docs/running/directory.md.")
    elif names := list(provisioning.unmatched().order_by("folded_name").values_list("folded_name", flat=True)):
        trouble = f"externalId is not the object id of {len(names)} of the people, such as {names[0]}."
        yield Finding("Directory", "warning", trouble, "In Entra's attribute mappings, map objectId to externalId.")
    else:
        used = max((key.last_used_at for key in scim_keys if key.last_used_at), default=None)
        heard = f"The last request came at {used:%Y-%m-%d %H:%M} UTC." if used else "No request has come yet."
        yield Finding("Directory", "ok", f"SCIM keeps {provisioned} people. {heard}")


def _entra() -> Finding:
    part = "Sign-in with Microsoft"
    try:
        pinned = entra.fetch_directory().pinned
    except ServiceError as error:
        return Finding(part, "failed", str(error), "Check DEPUTY_ENTRA_TENANT and DEPUTY_ENTRA_URL.")
    if tenants := ", ".join(filter(None, [pinned, *settings.DEPUTY_ENTRA_ALLOWED_TENANTS])):
        return Finding(part, "ok", f"Open to members of {tenants} and invited people.")
    return Finding(part, "warning", "Open to invited people only.", "Set DEPUTY_ENTRA_TENANT to your tenant's id.")


def _provider(provider: Provider) -> Finding:
    if not provider.configured and not Connection.objects.filter(provider=provider.name).exists():
        fix = f"Set {provider.prefix}_CLIENT_ID and {provider.prefix}_CLIENT_SECRET (docs/reference/connections.md)."
        return Finding(provider.label, "off", "No app is registered, and nobody has connected a token.", fix)
    # Asked who we are without a token, the right address answers 401.
    try:
        provider.read_account(provider.api_with())
    except ServiceError as error:
        if error.status not in (401, 403, 429):
            return Finding(
                provider.label, "failed", str(error), f"Check that {provider.api_url} is right and reachable."
            )
    redirect = f" Its app's redirect URI must be {settings.DEPUTY_BASE_URL}/oauth/{provider.name}/callback/"
    return Finding(provider.label, "ok", f"{provider.api_url} answers.{redirect if provider.configured else ''}")
