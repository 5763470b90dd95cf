from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from approvals.base.checkup import Finding
from assistant.feishu import cards, client
from assistant.feishu.models import Outgoing
from assistant.identity.errors import OutcomeUnknown, ServiceError

PART = "Feishu"


def check() -> Iterator[Finding]:
    if not settings.DEPUTY_FEISHU_APP_ID:
        yield Finding(PART, "off", "No app is set up.", "See docs/reference/feishu.md.")
        return
    try:
        name = client.bot_name()
    except (ServiceError, OutcomeUnknown) as error:
        fix = "Check DEPUTY_FEISHU_APP_ID and DEPUTY_FEISHU_APP_SECRET, and that the app is released with its bot on."
        yield Finding(PART, "failed", str(error), fix)
        return
    yield Finding(PART, "ok", f"The bot {name!r} is on. Its events must go to {cards.page('feishu_events')}.")
    stuck = Outgoing.objects.filter(due_at__isnull=False, created_at__lt=timezone.now() - timedelta(minutes=5))
    if count := stuck.count():
        fix = 'Check that a worker runs, and search its log for "feishu card".'
        yield Finding(PART, "warning", f"{count} messages have waited over five minutes to be sent.", fix)
