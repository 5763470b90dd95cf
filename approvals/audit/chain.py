"""The chain's arithmetic. An entry's MAC covers its content and a link, which is derived from the MAC before it.

Only the newest link is stored, in the head. So whoever removes the last entries cannot, without the key, wind the head
back to match, and the next entry to be appended does not cover the gap either.
"""

import hmac
import json
from datetime import UTC
from decimal import Decimal
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from approvals.audit import keys
from approvals.audit.models import Entry
from approvals.base.text import storable_json


class Encoder(DjangoJSONEncoder):
    def default(self, value: Any) -> Any:
        return sorted(value) if isinstance(value, set | frozenset) else super().default(value)


def plain(value: Any) -> Any:
    """The value as either database gives it back from a JSON column."""
    return storable_json(json.loads(json.dumps(value, cls=Encoder), parse_constant=str))


def sign(purpose: str, value: Any, key: str = "") -> str:
    # PostgreSQL gives 1e22 back as an integer, so whole numbers get one spelling.
    value = json.loads(json.dumps(value), parse_float=_number)
    message = json.dumps([purpose, value], sort_keys=True, separators=(",", ":"))
    return hmac.new((key or keys.in_force()).encode(), message.encode(), "sha256").hexdigest()


def _number(text: str) -> float | int:
    return int(Decimal(text)) if float(text).is_integer() else float(text)


def content(entry: Entry) -> dict[str, Any]:
    """Everything that the MAC covers, which is also what an export holds."""
    return {
        "seq": entry.seq,
        "at": entry.at.astimezone(UTC).isoformat(timespec="microseconds"),
        "event": entry.event,
        "actor_id": entry.actor_id,
        "actor": entry.actor_name,
        "subject_id": entry.subject_id,
        "subject": entry.subject_name,
        "target_type": entry.target_type,
        "target_id": entry.target_id,
        "action": entry.action,
        "outcome": entry.outcome,
        "recipients": entry.recipients,
        "data": entry.data,
    }


def mac(entry: Entry, link: str, key: str = "") -> str:
    return sign("entry", [link, content(entry)], key)


def link_after(entry: Entry, key: str = "") -> str:
    return sign("link", entry.mac, key)
