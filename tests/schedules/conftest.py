from datetime import timedelta

import pytest
from django.utils import timezone

from assistant.schedules import actions, firing, tasks
from assistant.schedules.models import Schedule


@pytest.fixture
def schedule(chat):
    return actions.create(chat.user, prompt="Mail ann@contoso.example the news", cron="0 16 * * 5")


@pytest.fixture
def come(chat):
    """The schedule's time comes, and its run goes as far as it can. `chat` is then that run's."""

    def come(schedule, *replies, ago=timedelta(0)):
        Schedule.objects.filter(pk=schedule.pk).exclude(next_at=None).update(next_at=timezone.now() - ago)
        chat.model.script(*replies)
        tasks.sweep()
        chat.queue.work()
        tasks.sweep()
        if run := firing.last_run(schedule):
            chat.conversation = run.conversation
        schedule.refresh_from_db()
        return schedule.firings.first()

    return come
