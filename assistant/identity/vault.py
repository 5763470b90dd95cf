"""Encryption at rest. A value is sealed together with the name of its row, so a copy in another row is useless."""

import json
from collections.abc import Iterator
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from approvals.audit import actions as audit
from approvals.base.phrases import phrase
from assistant.identity.errors import Unreadable
from assistant.identity.models import Connection, Secret

Row = Connection | Secret


def _keys() -> MultiFernet:
    return MultiFernet([Fernet(key) for key in settings.DEPUTY_VAULT_KEYS])


def seal(row: Row, value: Any) -> str:
    return _keys().encrypt(json.dumps({"for": row.binding, "value": value}).encode()).decode()


def unseal(row: Row) -> Any:
    try:
        content = json.loads(_keys().decrypt(row.sealed))
    except (InvalidToken, ValueError):
        raise Unreadable(phrase("No key in DEPUTY_VAULT_KEYS opens %(binding)s.", binding=row.binding)) from None
    if content["for"] != row.binding:
        raise Unreadable(phrase("The value stored for %(binding)s belongs to another row.", binding=row.binding))
    return content["value"]


def rows() -> Iterator[Row]:
    yield from Connection.objects.all()
    yield from Secret.objects.all()


def is_readable(row: Row) -> bool:
    try:
        unseal(row)
    except Unreadable:
        return False
    return True


def rotate() -> tuple[int, list[Row]]:
    """Encrypt everything again with the newest key. Gives the number done, and the rows that no key opens."""
    done, unreadable = 0, []
    for row in rows():
        if is_readable(row):
            done += _reseal(row)
        else:
            unreadable.append(row)
    audit.record("vault.rotated", rotated=done, unreadable=len(unreadable))
    return done, unreadable


def _reseal(row: Row) -> bool:
    same_row = type(row).objects.filter(pk=row.pk)
    # A refresh may write new tokens meanwhile; those are then the ones to seal.
    while not same_row.filter(sealed=row.sealed).update(sealed=seal(row, unseal(row))):
        if (current := same_row.first()) is None:
            return False
        row = current
    return True
