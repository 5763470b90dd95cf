"""Each task may be delivered twice, late or never; the sweep makes up for never."""

from celery import shared_task
from django.conf import settings
from django.utils import timezone

from approvals.base.queue import enqueue
from assistant.feishu import inbox, news, outbox, scheduled
from assistant.feishu.models import Incoming, LinkCode, Outgoing


@shared_task
def handle(open_id: str) -> None:
    inbox.handle_all(open_id)


@shared_task
def collect(conversation_id: str) -> None:
    news.collect(conversation_id)


@shared_task
def send(open_id: str) -> None:
    outbox.send_all(open_id)


@shared_task(every=5)
def sweep() -> None:
    if not settings.DEPUTY_FEISHU_APP_ID:
        return
    for open_id in set(Incoming.objects.filter(handled=False).values_list("open_id", flat=True)):
        enqueue(handle, open_id)
    for conversation_id in news.threads_with_news():
        enqueue(collect, conversation_id)
    scheduled.post_all()
    for open_id in set(Outgoing.objects.filter(due_at__lte=timezone.now()).values_list("open_id", flat=True)):
        enqueue(send, open_id)


@shared_task(every=3600)
def tidy() -> None:
    now = timezone.now()
    inbox.forget_old()
    Outgoing.objects.filter(thread=None, created_at__lt=now - inbox.KEPT_FOR).delete()
    LinkCode.objects.filter(expires_at__lt=now).delete()
