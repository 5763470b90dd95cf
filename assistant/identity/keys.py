"""API keys. Only a hash is stored; the keys are random enough for a fast one."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from approvals.audit import actions as audit
from approvals.base.errors import Invalid
from approvals.base.phrases import phrase
from approvals.base.scopes import KEY_SCOPES, SCIM
from assistant.identity import access
from assistant.identity.models import ApiKey, User

PREFIX = "dpt_"
MOST_KEYS = 50
# Noting every use would turn each read of the API into a write.
USE_PRECISION = timedelta(minutes=1)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@audit.atomic()
def create(user: User, scopes: Iterable[str], name: str = "", by: User | None = None) -> tuple[ApiKey, str]:
    """A new key, and its text, which cannot be had again."""
    scopes = set(scopes)
    if not scopes or not scopes <= set(KEY_SCOPES):
        raise Invalid(f"A key needs one or more of these scopes: {', '.join(KEY_SCOPES)}.")
    if SCIM in scopes and not user.is_superuser:
        raise Invalid(phrase("Only an admin's key can have the scope scim."))
    access.lock_active(user)
    if ApiKey.objects.filter(user=user, revoked_at=None).count() >= MOST_KEYS:
        raise Invalid(phrase("A person can have %(limit)s API keys. Revoke one first.", limit=MOST_KEYS))
    secret = PREFIX + secrets.token_hex(24)
    key = ApiKey(user=user, name=name.strip(), digest=digest(secret), hint=secret[-4:], scopes=sorted(scopes))
    key.clean_fields(exclude=["last_used_at", "revoked_at"])
    key.save(force_insert=True)
    audit.record("api_key.created", actor=by, subject=user, target=key, scopes=key.scopes)
    return key, secret


@audit.atomic()
def revoke(key: ApiKey, by: User | None = None) -> None:
    if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record("api_key.revoked", actor=by, subject=key.user, target=key)


def named(id_or_secret: str) -> ApiKey | None:
    try:
        return ApiKey.objects.filter(pk=UUID(id_or_secret)).first()
    except ValueError:
        return ApiKey.objects.filter(digest=digest(id_or_secret)).first()


def find(secret: str) -> ApiKey | None:
    """The live key with this text, noting its use."""
    key = next(iter(ApiKey.objects.select_related("user").filter(digest=digest(secret)).order_by()), None)
    if key is None or key.revoked_at or not key.user.is_active:
        return None
    now = timezone.now()
    if key.last_used_at is None or key.last_used_at < now - USE_PRECISION:
        ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)
    return key
