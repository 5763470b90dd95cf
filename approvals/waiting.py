"""What something waits for before it happens. Cards and the list of what is outstanding say it in the same words."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

WaitsFor = Literal["you", "others", "connection", "retry", "time", "request", "turn", "nothing"]


@dataclass(frozen=True)
class Wait:
    waits_for: WaitsFor  # "turn" is a free worker, and "nothing" means that it is under way.
    sentence: str  # In the active language.
    until: datetime | None = None
    button: str = ""  # What the person can do about it, at `path`.
    path: str = ""
