"""The keys, which live outside the database, and without which its tokens and its audit chain are of no use."""

import hashlib
import os
import tempfile

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings

from approvals.audit import keys as audit_keys
from approvals.base.errors import Problem
from assistant.identity.models import Connection, Secret

NAME = "keys.env"
SETTINGS = {
    "DEPUTY_SECRET_KEY": "SECRET_KEY",
    "DEPUTY_AUDIT_KEY": "DEPUTY_AUDIT_KEY",
    "DEPUTY_AUDIT_OLD_KEYS": "DEPUTY_AUDIT_OLD_KEYS",
    "DEPUTY_VAULT_KEYS": "DEPUTY_VAULT_KEYS",
}
VAULT, AUDIT, OLD_AUDIT = "DEPUTY_VAULT_KEYS", "DEPUTY_AUDIT_KEY", "DEPUTY_AUDIT_OLD_KEYS"


def current() -> dict[str, list[str]]:
    newest, *older = audit_keys.known()
    return {
        "DEPUTY_SECRET_KEY": [settings.SECRET_KEY],
        AUDIT: [newest],
        OLD_AUDIT: older,
        VAULT: settings.DEPUTY_VAULT_KEYS,
    }


def in_use() -> dict[str, list[str]]:
    """Without the vault keys that no stored value is sealed with, such as the old one after a rotation."""
    values = [*Connection.objects.values_list("sealed", flat=True), *Secret.objects.values_list("sealed", flat=True)]
    return current() | {VAULT: [key for key in current()[VAULT] if any(_signed(key, value) for value in values)]}


def _signed(key: str, value: str) -> bool:
    try:
        Fernet(key).extract_timestamp(value)  # It checks the signature, and decrypts nothing.
    except (InvalidToken, ValueError):
        return False
    return True


def fingerprints(by_name: dict[str, list[str]]) -> dict[str, list[str]]:
    return {
        name: [hashlib.sha256(f"backup {key}".encode()).hexdigest()[:16] for key in keys]
        for name, keys in by_name.items()
    }


def as_text() -> str:
    return "".join(f"{name}='{','.join(keys)}'\n" for name, keys in current().items() if keys)


def lacking(needed: dict[str, list[str]], text: str) -> dict[str, str]:
    """The backup's keys that this installation must adopt. It can only replace those that it generated itself."""
    held = {name: value[1:-1] for name, _, value in (line.partition("=") for line in text.splitlines())}
    own = fingerprints(current())
    own[AUDIT] = own[OLD_AUDIT] = own[AUDIT] + own[OLD_AUDIT]  # The key may have been rotated since the backup.
    missing = [name for name in own if not set(needed.get(name, ())) <= set(own[name])]
    given = {name for name in own if os.environ.get(AUDIT if name == OLD_AUDIT else name, "").strip()}
    stuck = [name for name in missing if name not in held or name in given]
    # Another secret key only signs everybody out.
    if essential := [name for name in stuck if name != "DEPUTY_SECRET_KEY"]:
        source = f"`unzip -p FILE {NAME}` prints them" if held else "this backup was made without them"
        raise Problem(f"Set {' and '.join(essential)} to the keys that the backup was made with; {source}.")
    adopted = {name: held[name] for name in missing if name not in stuck}
    return adopted | ({OLD_AUDIT: held.get(OLD_AUDIT, "")} if AUDIT in adopted else {})


def adopt(keys: dict[str, str]) -> None:
    for name, value in keys.items():
        with tempfile.NamedTemporaryFile("w", dir=settings.DEPUTY_DATA_DIR, delete=False) as draft:  # mode 0600
            draft.write(value)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, settings.DEPUTY_DATA_DIR / name.removeprefix("DEPUTY_").lower())  # noqa: PTH105
        setattr(settings, SETTINGS[name], list(filter(None, value.split(","))) if name in (VAULT, OLD_AUDIT) else value)
