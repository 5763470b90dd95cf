"""People whom the directory provides. One is known by their Entra object id, and never by an address."""

from uuid import UUID

from allauth.socialaccount.models import SocialAccount
from celery import signature
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from approvals.audit import actions as audit
from approvals.base.errors import Conflict
from approvals.base.queue import enqueue
from assistant.identity import access, actions, connections, refusals, roles
from assistant.identity.models import Connection, ProvisionedPerson, User


def as_object_id(text: str | None) -> UUID | None:
    try:
        return UUID(text or "")
    except ValueError:
        return None


def signing_in_as(object_id: UUID) -> QuerySet[User]:
    return User.objects.filter(socialaccount__provider="microsoft", socialaccount__uid__iendswith=f":{object_id}")


def record_for(account: SocialAccount) -> ProvisionedPerson | None:
    """Of a Microsoft account in a tenant that is let in."""
    object_id = _object_id_of(account)
    return ProvisionedPerson.objects.select_related("user").filter(object_id=object_id).first() if object_id else None


def is_unused(user: User) -> bool:
    nothing = {"last_login": None, "connections": None, "api_keys": None, "socialaccount": None}
    return User.objects.filter(pk=user.pk, **nothing).exists()


def take_over(user: User, account: SocialAccount) -> None:
    """Someone who was invited adds Microsoft. If the directory has made them a second account, it now keeps this one.

    Otherwise, deactivating them there would close the empty account and leave this one open.
    """
    record, own = record_for(account), ProvisionedPerson.objects.filter(user=user).first()
    if own and own.object_id and own != record:
        raise Conflict(_("Your organisation's directory names another Microsoft account for you."))
    if record is None or record == own:
        return
    spare = record.user
    if own or spare.disabled_in_directory or (spare.is_active and not is_unused(spare)):
        raise Conflict(_("That account belongs to another person here, so it was not added."))
    record.user = user
    record.save()
    user.listed_in.add(*spare.listed_in.all())
    spare.listed_in.clear()
    if spare.manager and spare.manager != user:
        actions.set_manager(user, spare.manager)
    for report in spare.reports.exclude(pk=user.pk):
        actions.set_manager(report, user)
    roles.follow_directory([user, spare])
    audit.record("user.provisioned", actor=user, target=user, object_id=record.object_id, in_place_of=spare.username)
    if spare.is_active:
        actions.close_account(spare)  # It has no work, and the sweep will find that so.


def offboard_disabled(connection: Connection) -> None:
    """Entra says that this connection's account is disabled. That tells nothing of a person who signs in as another."""
    user = connection.user
    with audit.atomic(via=refusals.DISABLED):
        admins = access.lock_admins(None)
        own = {_object_id_of(account) for account in SocialAccount.objects.filter(user=user)}
        own = {*own, *ProvisionedPerson.objects.filter(user=user).values_list("object_id", flat=True)} - {None}
        if own and connection.account_id and as_object_id(connection.account_id) not in own:
            return
        if not Connection.objects.filter(pk=connection.pk, version=connection.version).exists():
            return  # Offboarded or connected anew meanwhile.
        if admins == [user]:
            return audit.record("user.last_admin_kept", subject=user, target=user)
        removed = actions.close_account(user, disabled_in_directory=True)
        # By a worker: the caller is a part of the very work that must end.
        enqueue(signature("assistant.identity.tasks.end_work"), user.pk)
    for gone in removed:
        connections.revoke_at_provider(gone)


def unmatched() -> QuerySet[ProvisionedPerson]:
    """Those whose first sign-in cannot find their account, or has missed it: the mapping sends something else."""
    signed_in = SocialAccount.objects.filter(provider="microsoft", user__provisioned=None, user__is_active=True)
    names = [str(data.get("account")).lower() for data in signed_in.values_list("extra_data", flat=True)]
    waiting = ProvisionedPerson.objects.filter(user__is_active=True, user__socialaccount=None).exclude(scim_id=None)
    return waiting.filter(Q(object_id=None) | Q(folded_name__in=names))


def _object_id_of(account: SocialAccount) -> UUID | None:
    return as_object_id(account.uid.rpartition(":")[2]) if account.provider == "microsoft" else None
