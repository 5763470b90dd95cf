"""Telling people in Feishu of their scheduled runs."""

from django.db import transaction
from django.utils import translation
from django.utils.translation import gettext as _

from assistant.feishu import cards, outbox
from assistant.feishu.models import Link
from assistant.schedules import telling
from assistant.schedules.models import Firing


def post_all() -> None:
    for firing in Firing.objects.filter(for_feishu=True).select_related("schedule__user", "run"):
        user = firing.schedule.user
        with transaction.atomic(), translation.override(user.last_language):
            claimed = Firing.objects.filter(pk=firing.pk, for_feishu=True).update(for_feishu=False)
            if claimed and (link := Link.objects.filter(user=user).first()):
                card = cards.note(telling.sentence(firing), _("Open in Deputy"), telling.link(firing))
                outbox.post(link.open_id, f"firing:{firing.schedule_id}:{firing.pk}", card)
