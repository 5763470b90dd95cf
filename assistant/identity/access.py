"""Who may reach what. Someone else's key or connection looks like one that does not exist."""

from uuid import UUID

from allauth.socialaccount.models import SocialAccount
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from approvals.base.errors import Forbidden
from approvals.base.phrases import phrase
from assistant.identity.models import ApiKey, Connection, User


def access_key(user: User, key_id: UUID) -> ApiKey:
    return get_object_or_404(ApiKey, user=user, pk=key_id)


def access_connection(user: User, provider: str) -> Connection:
    return get_object_or_404(Connection, user=user, provider=provider)


def access_method(user: User, provider: str) -> SocialAccount:
    return get_object_or_404(SocialAccount, user=user, provider=provider)


def lock_active(user: User) -> None:
    """Hold the person's row until the transaction ends, so that no credential slips past their offboarding."""
    if not User.objects.select_for_update(no_key=True).filter(pk=user.pk, is_active=True).first():
        raise Forbidden(phrase("%(username)s has been offboarded.", username=user.username), code="offboarded")


def lock_admins(by: User | None) -> list[User]:
    """Hold the admins' rows until the transaction ends, so that changes to people take turns.

    `by` was an admin when their request began, and must still be one now that it is their turn.
    """
    admins = list(User.objects.select_for_update(no_key=True).filter(is_superuser=True, is_active=True).order_by("pk"))
    if by is not None and by not in admins:
        raise Forbidden(_("You are no longer an admin."))
    return admins
