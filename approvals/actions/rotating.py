"""Going on under a new audit key."""

from django.conf import settings

from approvals.audit import actions as audit
from approvals.audit import keys, verification
from approvals.audit.models import ROTATED, Head
from approvals.base.errors import Conflict
from approvals.models import Approval


def rotate_audit_key() -> None:
    if not verification.head_is_sound():
        raise Conflict(
            "The newest entry does not fit the head, so nothing was rotated. Check that the key that wrote the log is "
            "DEPUTY_AUDIT_KEY or in DEPUTY_AUDIT_OLD_KEYS, and run `deputy audit verify`."
        )
    if settings.DEPUTY_AUDIT_KEY_IS_GENERATED and keys.in_force() == keys.known()[0]:
        keys.generate()
    if not take_up_newest_key():
        raise Conflict(
            "There is no new key. Put the present DEPUTY_AUDIT_KEY at the start of DEPUTY_AUDIT_OLD_KEYS, set a new "
            "one (`openssl rand -base64 48`), restart every process, and run this again."
        )


@audit.atomic()
def take_up_newest_key() -> bool:
    """Gives whether that changed anything. Open requests go on waiting, and an old key can no longer make one."""
    waiting = list(Approval.objects.open().select_for_update(no_key=True).order_by("pk"))
    head, _created = Head.objects.select_for_update().get_or_create(pk=1)
    old, new = keys.of(head), keys.known()[0]
    if old == new:
        return False
    intact = [approval for approval in waiting if approval.is_intact(old)]
    for approval in intact:
        approval.renewed_digest = approval.compute_digest(new)
    Approval.objects.bulk_update(intact, ["renewed_digest"], batch_size=500)
    audit.record(ROTATED, key=keys.fingerprint(new), previous=keys.fingerprint(old))
    return True
