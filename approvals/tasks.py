from celery import shared_task
from django.contrib.auth import get_user_model
from django.db.models import Q
from django.utils import timezone

from approvals import actions, notices, rules
from approvals.base.queue import enqueue
from approvals.models import Approval, Notice, Outcome, Requirement, StandIn, StandingPermission, Status

BATCH = 500


@shared_task(every=2)
def sweep() -> None:
    """Expire what is overdue, and give up claims that nobody renews. With nothing due, it only probes two indexes."""
    now = timezone.now()
    for approval in Approval.objects.open().filter(expires_at__lte=now).only("owner")[:BATCH]:
        actions.expire(approval)
    for approval in Approval.objects.filter(outcome=Outcome.RUNNING, claimed_until__lte=now).only("owner")[:BATCH]:
        actions.lapse(approval)


@shared_task(every=15)
def sweep_leavers() -> None:
    """Cancel what an interrupted offboarding left open, so that nobody is asked and no reinstatement revives it."""
    requesters = Approval.objects.open().values("requester")
    for user in get_user_model()._default_manager.filter(pk__in=requesters, is_active=False):
        actions.cancel_all(user, rules.INACTIVE)
    for permission in StandingPermission.objects.unexpired().filter(user__is_active=False):
        actions.revoke_permission(permission, None)
    if lapsed := StandIn.objects.filter(Q(approver__is_active=False) | Q(person__is_active=False)):
        lapsed.delete()


@shared_task
def reconsider_all() -> None:
    for approval in Approval.objects.open():
        actions.reconsider(approval)


@shared_task
def reconsider_approvers() -> None:
    for approval in Approval.objects.open().filter(pk__in=Requirement.objects.values("approval")):
        actions.reconsider(approval)


@shared_task(every=60)
def sweep_stranded() -> None:
    """In case one of the two above was lost."""
    for approval in Approval.objects.filter(status=Status.PENDING, confirmed=True).prefetch_related("requirements"):
        if actions.is_stranded(approval) or actions.has_lost_its_manager(approval):
            actions.reconsider(approval)


@shared_task
def deliver_notice(notice_id: str) -> None:
    notices.deliver(int(notice_id))


@shared_task(every=15)
def sweep_notices() -> None:
    now = timezone.now()
    for approval in Approval.objects.open().filter(expires_at__gt=now, remind_at__lte=now)[:BATCH]:
        notices.remind(approval)
    for notice_id in Notice.objects.filter(due_at__lte=timezone.now()).values_list("pk", flat=True)[:BATCH]:
        enqueue(deliver_notice, notice_id)
