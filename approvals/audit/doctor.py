from collections.abc import Iterator

from django.contrib.auth import get_user_model

from approvals.audit import keys, verification
from approvals.audit.apps import AUDITORS
from approvals.base.checkup import Finding


def check() -> Iterator[Finding]:
    if not verification.head_is_sound():
        detail = "The newest entry does not fit the head: the log was changed, or the key is another one."
        yield Finding("Audit log", "failed", detail, "Check DEPUTY_AUDIT_KEY, then run `deputy audit verify`.")
    elif keys.in_force() != keys.known()[0]:
        fix = "Once every process has the new key, run `deputy audit rotate`."
        yield Finding("Audit log", "warning", "The log still goes on under an older key.", fix)
    else:
        yield Finding("Audit log", "ok", "The newest entry fits the head. `deputy audit verify` checks them all.")
    outside = get_user_model()._default_manager.filter(groups__name=AUDITORS, is_active=True, is_staff=False)
    if names := ", ".join(user.get_username() for user in outside):
        detail = f"These auditors cannot open the admin: {names}."
        yield Finding("Auditors", "warning", detail, "Give them staff status in the admin.")
