from celery import shared_task
from django.utils import timezone

from approvals.base.queue import enqueue
from assistant.schedules import firing, judging, telling
from assistant.schedules.models import Firing


@shared_task(every=1)
def sweep() -> None:
    judging.judge_rested()
    firing.fire_due()


@shared_task(every=5)
def sweep_mail() -> None:
    for due in Firing.objects.filter(mail_at__lte=timezone.now()):
        if telling.claim_mail(due):
            enqueue(mail, due.pk)


@shared_task
def mail(firing_id: str) -> None:
    telling.mail(int(firing_id))
