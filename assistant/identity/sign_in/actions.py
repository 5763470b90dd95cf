"""A person's sign-in methods, and what happens as they come in."""

from contextlib import suppress
from urllib.parse import unquote

from allauth.socialaccount.models import SocialAccount
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.http import HttpRequest
from django.utils.translation import gettext as _

from approvals.audit import actions as audit
from approvals.base.errors import Conflict
from assistant.identity import access, actions
from assistant.identity.models import User
from assistant.identity.sign_in.methods import Visitor, offered

ZONE_COOKIE = "timezone"  # static/identity/sign_in.js sets it.


@audit.atomic()
def join(visitor: Visitor, account: SocialAccount) -> User:
    """Create the user for a visitor whom their tenant or organisation vouches for."""
    username = actions.free_username(visitor.account)
    account.user = actions.add_user(username, name=visitor.name, email=_address(visitor), admitted_by=account.provider)
    account.save()
    return account.user


def follow_address(user: User, visitor: Visitor, provider: str) -> None:
    """The directory that admitted a person also knows their current address."""
    if _address(visitor) and (user.admitted_by == provider or not user.email):
        actions.update_profile(user, email=_address(visitor))


def adopt_browser_zone(request: HttpRequest, user: User) -> None:
    zone = unquote(request.COOKIES.get(ZONE_COOKIE, ""))
    if not user.timezone and zone.lower() in actions.time_zones():
        actions.update_profile(user, timezone=zone, by=user)


@audit.atomic()
def add_method(user: User, account: SocialAccount, *, replace: bool = False, outside: str = "") -> None:
    """`replace` lets it take the place of their account at that service. `outside` is the Visitor's."""
    access.lock_active(user)
    if account.pk and account.user_id == user.pk:
        return
    if account.pk:
        raise Conflict(
            _("That account already signs in another person here, so it was not added. "
              "If that is a second account of yours, an admin can offboard it and free its sign-in methods.")
        )  # fmt: skip
    if outside and account.provider == user.admitted_by:  # It would be refused at the next sign-in.
        raise Conflict(_("That account was not added.") + f" {outside}")
    for earlier in SocialAccount.objects.filter(user=user, provider=account.provider):
        if not replace:
            raise Conflict(_("You already sign in with another account of that service. Choose Replace."))
        _remove(earlier, by=user)
    account.user = user
    account.save()
    audit.record("sign_in.method_added", actor=user, target=user, method=account.provider, identity=account.uid)


def has_method(user: User) -> bool:
    """Whether they can sign in without a link."""
    return SocialAccount.objects.filter(user=user, provider__in=list(offered())).exists()


def is_removable(user: User, account: SocialAccount) -> bool:
    """Not the one whose organisation vouches for the person, nor the last one that works."""
    others = SocialAccount.objects.filter(user=user, provider__in=list(offered())).exclude(pk=account.pk)
    return account.provider != user.admitted_by and others.exists()


@audit.atomic()
def remove_method(user: User, account: SocialAccount) -> None:
    access.lock_active(user)
    if not is_removable(user, account):
        raise Conflict(_("You need that account to sign in, so it cannot be removed."))
    _remove(account, by=user)


@audit.atomic()
def free_methods(user: User, by: User | None = None) -> list[str]:
    """Part an offboarded account from its identities, so that another account can add them. Gives their services."""
    access.lock_admins(by)
    if User.objects.select_for_update(no_key=True).get(pk=user.pk).is_active:
        raise Conflict(_("%(name)s is active. Offboard them first.") % {"name": user.username})
    accounts = list(SocialAccount.objects.filter(user=user).order_by("provider"))
    for account in accounts:
        _remove(account, by)
    return [account.provider for account in accounts]


def _remove(account: SocialAccount, by: User | None) -> None:
    facts = {"method": account.provider, "identity": account.uid}
    audit.record("sign_in.method_removed", actor=by, subject=account.user, target=account.user, **facts)
    account.delete()


def _address(visitor: Visitor) -> str:
    with suppress(ValidationError):
        validate_email(visitor.email)
        return visitor.email
    return ""
