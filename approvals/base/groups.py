"""Finding a group by the name that someone typed."""

import unicodedata

from django.contrib.auth.models import Group

from approvals.base import names
from approvals.base.errors import Invalid


def find_group(name: str) -> Group | None:
    """Compared here, as SQLite knows the case of ASCII letters only. Older data may have both `SRE` and `sre`."""
    wanted, known = _folded(name), Group.objects.order_by("pk").values_list("pk", "name")
    alike = Group.objects.filter(pk__in=[pk for pk, other in known if _folded(other) == wanted]).order_by("pk")
    return min(alike, key=lambda group: group.name != name.strip(), default=None)


def require_group(name: str) -> Group:
    if (group := find_group(name)) is None:
        raise Invalid(f"There is no group named {name.strip()!r}. `deputy groups list` shows which there are.")
    return group


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", names.visible(name)).casefold()
