"""Who may see what. An approval that someone may not see looks to them like one that does not exist."""

from typing import Any

from django.contrib.auth.models import Permission
from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404
from django.utils import timezone

from approvals import quorum
from approvals.models import (
    Approval,
    Decider,
    Requirement,
    StandIn,
    StandingPermission,
    StandingPermissionQuerySet,
    Status,
    Vote,
)


def is_admin(user: Any) -> bool:
    return user.is_active and user.is_superuser


def is_auditor(user: Any) -> bool:
    """Not `has_perm`, which is true for every admin: reading other people's requests is a role that must be given."""
    if not (user.is_active and user.is_staff):
        return False
    role = Permission.objects.filter(content_type__app_label="audit", codename="view_entry")
    return role.filter(Q(group__user=user) | Q(user=user)).exists()


def oversees(user: Any) -> bool:
    """Admins and auditors see that each request exists and how it stands, which is not yet its content."""
    return is_admin(user) or is_auditor(user)


def approvals_of(user: Any, *, few: bool = False) -> QuerySet[Approval]:
    """Their own requests, and the confirmed ones that they are or were asked to decide.

    `few` says that the caller narrows it much further, so that testing each row beats collecting this person's rows.
    """
    if not user.is_active:
        return Approval.objects.none()
    lent = Q(pk__in=[])
    for place in _places(user):  # A stand-in sees nothing that was settled before their time.
        lent |= _asked_of_other(place.approver) & (Q(settled_at=None) | Q(settled_at__gte=place.starts_at))
    if few or user.is_superuser:
        return Approval.objects.filter(Q(requester=user) | Q(_asked(user), confirmed=True) | Q(_voted(user)) | lent)
    own = Approval.objects.filter(requester=user).values("pk")
    asked = Requirement.objects.filter(group__in=user.groups.all(), approval__confirmed=True)
    managed = Requirement.objects.filter(_as_manager(user), approval__confirmed=True)
    related = (rows.order_by().values("approval") for rows in (asked, managed, Vote.objects.filter(voter=user)))
    return Approval.objects.filter(Q(pk__in=own.union(*related)) | lent)


def may_see(user: Any, approval: Approval) -> bool:
    """As its requester or decider. An auditor reads other people's requests only in the admin, which records that."""
    if user.is_active and approval.requester_id == user.pk:
        return True
    return approvals_of(user, few=True).filter(pk=approval.pk).exists()


def find_approval(id: object) -> Approval:
    """Any approval, for an operator's command or a page that shows no content."""
    try:
        return Approval.objects.select_related("requester").get(pk=str(id).strip())
    except (Approval.DoesNotExist, ValidationError):
        raise Http404("There is no such approval.") from None


def access_approval(user: Any, id: object) -> Approval:
    approval = find_approval(id)
    if not may_see(user, approval):
        raise Http404("There is no such approval.")
    return approval


def permissions_of(user: Any) -> StandingPermissionQuerySet:
    return StandingPermission.objects.filter(user=user)


def access_permission(user: Any, id: object) -> StandingPermission:
    try:
        return permissions_of(user).get(pk=str(id))
    except (StandingPermission.DoesNotExist, ValidationError):
        raise Http404("There is no such permission.") from None


def waiting_for(user: Any) -> QuerySet[Approval]:
    """What this person can decide right now."""
    pending = Approval.objects.filter(status=Status.PENDING, expires_at__gt=timezone.now())
    if not may_be_asked(user):  # Most people, on every page: use the narrowest index.
        return pending.filter(requester=user, confirmed=False)
    others = Q(_asked(user), confirmed=True)
    if not (user.is_superuser and quorum.may_self_approve(user.pk)):
        others &= ~Q(requester=user)
    for place in _places(user):
        heard = Vote.objects.filter(Q(voter=place.approver) | Q(in_place_of=place.approver), approval=OuterRef("pk"))
        others |= _asked_of_other(place.approver) & ~Q(requester=user) & ~Q(Exists(heard))
    return pending.filter(Q(requester=user, confirmed=False) | (others & ~Q(_voted(user))))


def count_waiting(user: Any) -> int:
    """Up to 100, which is more than a badge shows."""
    return waiting_for(user).values("pk")[:100].count()


def is_an_approver(user: Any) -> bool:
    """Whether a rule could name this person."""
    return user.is_superuser or _roles(user).exists()


def may_be_asked(user: Any) -> bool:
    places = StandIn.objects.unended().filter(person=user).order_by().values("pk")
    return user.is_superuser or _roles(user).union(places).exists()


def _roles(user: Any) -> QuerySet[Any]:
    return user.groups.values("pk").union(user.reports.filter(is_active=True).values("pk"))


def _places(user: Any) -> QuerySet[StandIn]:
    return StandIn.objects.current().filter(person=user).select_related("approver")


def may_decide(user: Any, approval: Approval) -> bool:
    if approval.status != Status.PENDING or approval.is_overdue or not user.is_active:
        return False
    if not approval.confirmed:
        return user.pk == approval.requester_id
    return quorum.may_vote(approval, user) and not approval.votes.filter(voter=user).exists()


def _asked(user: Any) -> Exists:
    theirs = Q(group__in=user.groups.all()) | _as_manager(user)
    if user.is_superuser:
        theirs |= Q(decider=Decider.ADMINS)
    return Exists(Requirement.objects.filter(theirs, approval=OuterRef("pk")))


def _as_manager(user: Any) -> Q:
    return Q(decider=Decider.MANAGER, approval__requester__manager=user)


def _asked_of_other(approver: Any) -> Q:
    return Q(_asked(approver), confirmed=True) & ~Q(requester=approver)


def _voted(user: Any) -> Exists:
    return Exists(Vote.objects.filter(approval=OuterRef("pk"), voter=user))
