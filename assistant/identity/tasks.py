from celery import shared_task
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from approvals.base.queue import enqueue
from assistant.identity import actions
from assistant.identity.models import Link, User


@shared_task(every=3600)
def forget_expired() -> None:
    Link.objects.filter(expires_at__lt=timezone.now()).delete()
    SessionStore.clear_expired()


@shared_task
def end_work(user_id: str) -> None:
    for user in User.objects.filter(pk=user_id, offboarding=True):
        actions.end_work(user)


@shared_task(every=60)
def sweep_offboardings() -> None:
    """In case a message was lost, or an offboarding stopped half-way."""
    for user_id in User.objects.filter(offboarding=True).values_list("pk", flat=True):
        enqueue(end_work, user_id)
