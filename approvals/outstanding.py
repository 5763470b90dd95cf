"""All that may still happen in a person's name. An app that keeps work for later registers it here as a Source."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet
from django.http import Http404
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from approvals import access, actions, rules
from approvals.card import permission as permission_wording
from approvals.card import wording
from approvals.models import Approval, Outcome, StandingPermission, Status
from approvals.waiting import Wait

MOST = 200  # Of each kind.


@dataclass(frozen=True)
class Description:
    title: str
    detail: str
    wait: Wait
    path: str
    expires_at: datetime | None = None
    withdrawable: bool = True


@dataclass(frozen=True)
class Source:
    """One kind of outstanding thing. Its rows have a UUID as their key, and a `created_at`."""

    scope: str  # What an API key needs to see and withdraw them.
    rows: Callable[[Any], QuerySet[Any]]  # This person's, that have not ended.
    describe: Callable[[Any], Description]
    # Given the person and an id. Raises Http404 for what is not theirs, and Conflict when it is too late.
    withdraw: Callable[[Any, UUID], object]
    obeys_stop_switch: bool = True


@dataclass(frozen=True)
class Entry:
    kind: str
    id: UUID
    created_at: datetime
    about: Description
    held: bool  # By the stop switch, besides what it waits for.

    def as_data(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "id": self.id,
            "title": self.about.title,
            "detail": self.about.detail,
            "waits_for": self.about.wait.waits_for,
            "explanation": self.about.wait.sentence,
            "until": self.about.wait.until,
            "held_by_stop_switch": self.held,
            "withdrawable": self.about.withdrawable,
            "created_at": self.created_at,
            "expires_at": self.about.expires_at,
            "url": settings.DEPUTY_BASE_URL + self.about.path,
        }


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]  # Oldest first, as those are the ones that get forgotten.
    more: bool


sources: dict[str, Source] = {}


def register(kind: str, source: Source) -> None:
    sources[kind] = source


def source_of(kind: str) -> Source:
    if kind not in sources:
        raise Http404(f"There is no such kind. There are: {', '.join(sorted(sources))}.")
    return sources[kind]


def listing(user: Any, left_out: Collection[str] = ()) -> Listing:
    kinds = [kind for kind in sources if kind not in left_out]
    found = {kind: list(sources[kind].rows(user).order_by("created_at")[: MOST + 1]) for kind in kinds}
    with timezone.override(getattr(user, "zone", None)):
        entries = sorted(_entries(found), key=lambda entry: entry.created_at)
    return Listing(entries, more=any(len(rows) > MOST for rows in found.values()))


def _entries(found: dict[str, list[Any]]) -> Iterator[Entry]:
    stopped = rules.stopped()
    for kind, rows in found.items():
        for row in rows[:MOST]:
            about = sources[kind].describe(row)
            held = stopped and sources[kind].obeys_stop_switch and about.withdrawable
            yield Entry(kind, row.pk, row.created_at, about, held)


def _requests_of(user: Any) -> QuerySet[Approval]:
    live = Q(outcome=None, expires_at__gt=timezone.now()) | Q(outcome=Outcome.RUNNING)
    return Approval.objects.filter(live, requester=user, status__in=[Status.PENDING, Status.APPROVED])


def _describe_request(approval: Approval) -> Description:
    card = approval.card
    return Description(
        wording.translated(card.title),
        " · ".join(Truncator(" ".join(value[:1000].split())).chars(80) for value in card.gist),
        wording.wait_of(approval),
        approval.get_absolute_url(),
        expires_at=approval.expires_at if approval.is_open else None,
        withdrawable=approval.is_open,
    )


def _withdraw_request(user: Any, id: UUID) -> None:
    approval = Approval.objects.filter(pk=id, requester=user).first()
    if approval is None:
        raise Http404("There is no such approval.")
    # It may have been asked again since the list was drawn, and the person means that it should not happen at all.
    while successor := Approval.objects.filter(replaces=approval).first():
        approval = successor
    actions.withdraw(approval, user)


def _describe_permission(permission: StandingPermission) -> Description:
    wait = Wait("request", _("It approves such a request without asking you."))
    limit = permission_wording.limit(permission.title, permission.limit)
    return Description(_("Standing permission"), limit, wait, permission.get_absolute_url(), permission.expires_at)


def _revoke(user: Any, id: UUID) -> None:
    actions.revoke_permission(access.access_permission(user, id), user)


register("approval", Source("approve", _requests_of, _describe_request, _withdraw_request))
register(
    "permission", Source("approve", lambda user: access.permissions_of(user).live(), _describe_permission, _revoke)
)
