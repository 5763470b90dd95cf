"""Times as the model gives and reads them: in the user's zone."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, Any

from django.utils import timezone
from pydantic import BeforeValidator

from approvals.base.phrases import phrase

DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}


def _iso(value: Any) -> str:
    try:
        text = value.strip().replace("/", "-")
        if text.lower() in (*DAYS, "now"):
            return text.lower()
        year = datetime.fromisoformat(text).year
    except (AttributeError, ValueError):
        raise ValueError(phrase("use ISO 8601, such as 2030-01-31 or 2030-01-31T09:00")) from None
    if not 1900 <= year <= 2200:
        raise ValueError(phrase("the year must be from 1900 to 2200"))
    return text


# Kept as text, because a bare date means more than its midnight when it ends a range. The prompt gives the form.
Time = Annotated[str, BeforeValidator(_iso)]


def moment(text: str, zone: tzinfo) -> datetime:
    if text == "now":
        return timezone.localtime(timezone=zone)
    if text in DAYS:
        return datetime.combine(timezone.localdate(timezone=zone) + timedelta(DAYS[text]), datetime.min.time(), zone)
    given = datetime.fromisoformat(text)
    return given.astimezone(zone) if given.tzinfo else given.replace(tzinfo=zone)


def is_day(text: str) -> bool:
    return text != "now" and len(text) <= len("2030-01-31")


def end(text: str, zone: tzinfo) -> datetime:
    """A bare date that ends a range includes its whole day."""
    return moment(text, zone) + timedelta(days=is_day(text))


def local(time: datetime, zone: tzinfo) -> str:
    return time.astimezone(zone).isoformat(timespec="minutes")


def utc(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
