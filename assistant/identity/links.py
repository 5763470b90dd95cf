"""One-time links: an invitation, a way back in, and the way to the first admin. Only their hashes are stored."""

import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from approvals.audit import actions as audit
from assistant.identity import access, actions
from assistant.identity.keys import digest
from assistant.identity.models import Link, User


@audit.atomic()
def sign_in_link(user: User) -> str:
    access.lock_active(user)
    audit.record("link.created", subject=user, target=user)
    return _create(user)


@audit.atomic()
def invitation_link(user: User, by: User) -> str | None:
    """A link for an admin to pass on. None for an account in use: that would hand its mailbox to the admin."""
    if not _is_unused(user):
        return None
    access.lock_active(user)
    audit.record("link.created", actor=by, subject=user, target=user)
    return _create(user, invitation=True)


@audit.atomic()
def first_admin_link() -> str | None:
    """A link that creates an admin, replacing any earlier one. None once an admin exists."""
    if actions.admins_exist():
        Link.objects.filter(user=None).delete()
        return None
    return _create(None)


def find(token: str) -> Link | None:
    """The link, if it can still be used. Looking does not spend it."""
    link = Link.objects.select_related("user").filter(digest=digest(token), expires_at__gt=timezone.now()).first()
    if link is None:
        return None
    if link.user is None:
        return None if actions.admins_exist() else link
    return link if (_is_unused(link.user) if link.invitation else link.user.is_active) else None


@audit.atomic()
def spend(link: Link, **first_admin: Any) -> User | None:
    """The person to sign in; None if another request spent the link first."""
    deleted, _by_model = Link.objects.filter(pk=link.pk).delete()
    if not deleted:
        return None
    user = link.user or actions.add_user(admin=True, **first_admin)
    audit.record("sign_in", actor=user, method="link")
    return user


def _is_unused(user: User) -> bool:
    """An account that the directory has tied to someone is theirs already: their first sign-in will land in it."""
    nothing = {"last_login": None, "connections": None, "api_keys": None, "provisioned__object_id": None}
    return User.objects.filter(pk=user.pk, is_active=True, **nothing).exists()


def _create(user: User | None, invitation: bool = False) -> str:
    # Whoever makes another link usually fears that the first went astray.
    Link.objects.filter(user=user).delete()
    token = secrets.token_hex(24)
    expires_at = timezone.now() + timedelta(hours=settings.DEPUTY_LINK_HOURS)
    Link.objects.create(user=user, digest=digest(token), expires_at=expires_at, invitation=invitation)
    return settings.DEPUTY_BASE_URL + reverse("link", args=[token])
