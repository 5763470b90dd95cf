"""Which mail domains are the organisation's own."""

import re

from django.conf import settings

# Sharing one of these with the sender does not make someone a colleague.
PUBLIC = re.compile(
    r"(?:outlook|hotmail|live|yahoo|gmx|yandex|sina)\.(?:com|net|(?:com?\.)?[a-z]{2})"
    r"|(?:msn|gmail|googlemail|icloud|me|aol|protonmail|mail|qq|foxmail|163|126|139|sohu|aliyun|naver)\.com"
    r"|proton\.me|web\.de|mail\.ru|yeah\.net|189\.cn"
)


def internal_domains(account: str) -> list[str]:
    own = account.rpartition("@")[2].lower() if "@" in account else ""
    return settings.DEPUTY_INTERNAL_DOMAINS or ([own] if own and not PUBLIC.fullmatch(own) else [])


def is_outside(address: str, account: str) -> bool:
    return address.lower() != account.lower() and address.rpartition("@")[2].lower() not in internal_domains(account)
