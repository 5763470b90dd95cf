"""The audit keys. The log's head names the one in force, so every process changes over at the same entry."""

import hashlib
import os
import secrets
import tempfile
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from approvals.audit.models import Head
from approvals.base.errors import Problem

NEWEST, OLDER = "audit_key", "audit_old_keys"  # In the data folder


def known() -> list[str]:
    """Newest first. Generated ones are read each time, as `audit rotate` adds one beside a running server."""
    if not settings.DEPUTY_AUDIT_KEY_IS_GENERATED:
        return list(dict.fromkeys([settings.DEPUTY_AUDIT_KEY, *settings.DEPUTY_AUDIT_OLD_KEYS]))
    newest, older = (settings.DEPUTY_DATA_DIR / NEWEST).read_text().strip(), settings.DEPUTY_DATA_DIR / OLDER
    earlier = older.read_text().strip().split(",") if older.exists() else []
    return list(dict.fromkeys([newest, *filter(None, earlier)]))


def fingerprint(key: str) -> str:
    return hashlib.sha256(f"audit key {key}".encode()).hexdigest()[:16]


def of(head: Head) -> str:
    """A log that was never rotated names no key, and is under the oldest."""
    for key in reversed(known()):
        if head.key in ("", fingerprint(key)):
            return key
    raise ImproperlyConfigured("The audit key was rotated, and this process lacks the new one. Set DEPUTY_AUDIT_KEY.")


def in_force() -> str:
    keys = known()
    return of(Head.objects.filter(pk=1).first() or Head()) if keys[1:] else keys[0]


def generate() -> None:
    keys = known()
    try:
        _write(OLDER, ",".join(keys))  # First, so that a crash between the two loses no key.
        _write(NEWEST, secrets.token_urlsafe(48))
    except OSError as error:
        raise Problem(f"Cannot write a new key into {settings.DEPUTY_DATA_DIR}: {error.strerror}.") from None


def _write(name: str, text: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=settings.DEPUTY_DATA_DIR, delete=False) as draft:  # mode 0600
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(settings.DEPUTY_DATA_DIR / name)
    folder = os.open(settings.DEPUTY_DATA_DIR, os.O_RDONLY)
    try:
        os.fsync(folder)  # The database must never name a key that a power cut takes back.
    finally:
        os.close(folder)
