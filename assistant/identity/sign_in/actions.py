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
from assistant.identity import access, actions, groups, provisioning
from assistant.identity.models import ProvisionedPerson, User
from assistant.identity.sign_in.methods import Visitor, offered

ZONE_COOKIE = "timezone"  # static/identity/sign_in.js sets it.


def join(visitor: Visitor, account: SocialAccount) -> User:
    """Create the user for a visitor whom their tenant or organisation vouches for."""
    with audit.atomic():
        username, email = actions.free_username(visitor.account), _address(visitor)
        account.user = actions.add_user(username, name=visitor.name, email=email, admitted_by=account.provider)
        account.save()
    follow_provider(account.user, visitor, account.provider)
    return account.user


@audit.atomic()
def enter_provisioned(visitor: Visitor, account: SocialAccount) -> User | None:
    """The account that the directory made for this object id. For a guest, that stands for an invitation."""
    if provisioning.record_for(account) is None:
        return None
    access.lock_admins(None)  # As SCIM does, so that the object id stays this account's.
    if (record := provisioning.record_for(account)) is None:
        return None
    user = record.user
    if user.is_active and not SocialAccount.objects.filter(provider=account.provider, uid=account.uid).exists():
        account.user = user
        account.save()
        User.objects.filter(pk=user.pk).update(admitted_by="" if visitor.outside else account.provider)
        audit.record("sign_in.method_added", actor=user, target=user, method=account.provider, identity=account.uid)
    return user


def follow_provider(user: User, visitor: Visitor, provider: str) -> None:
    """The directory that admitted a person also knows their current address, and their groups."""
    follows = user.admitted_by == provider and not ProvisionedPerson.objects.filter(user=user).exists()
    if _address(visitor) and (follows or not user.email):
        actions.update_profile(user, email=_address(visitor))
    if provider == "microsoft":
        groups.follow_claim(user, visitor.groups)


def adopt_browser_zone(request: HttpRequest, user: User) -> None:
    zone = unquote(request.COOKIES.get(ZONE_COOKIE, ""))
    if not user.timezone and zone.lower() in actions.time_zones():
        actions.update_profile(user, timezone=zone, by=user)


@audit.atomic()
def add_method(user: User, account: SocialAccount, visitor: Visitor, *, replace: bool = False) -> None:
    """`replace` lets it take the place of their account at that service."""
    access.lock_admins(None)  # The account may bring roles with it.
    access.lock_active(user)
    if account.pk and account.user_id == user.pk:
        return
    if account.pk:
        raise Conflict(
            _("That account already signs in another person here, so it was not added. "
              "If that is a second account of yours, an admin can offboard it and free its sign-in methods.")
        )  # fmt: skip
    if visitor.outside and account.provider == user.admitted_by:  # It would be refused at the next sign-in.
        raise Conflict(_("That account was not added.") + f" {visitor.outside}")
    for earlier in SocialAccount.objects.filter(user=user, provider=account.provider):
        if not replace:
            raise Conflict(_("You already sign in with another account of that service. Choose Replace."))
        _remove(earlier, by=user)
    if account.provider == "microsoft":
        if visitor.of_tenant:
            provisioning.take_over(user, account)
        groups.follow_claim(user, visitor.groups)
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
    access.lock_admins(None)
    access.lock_active(user)
    if not is_removable(user, account):
        raise Conflict(_("You need that account to sign in, so it cannot be removed."))
    _remove(account, by=user)
    if account.provider == "microsoft":  # No sign-in would ever take these groups away again.
        groups.follow_claim(user, ())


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
