"""Someone else's schedule looks like one that does not exist, to admins too."""

from django.core.exceptions import ValidationError
from django.http import Http404

from assistant.identity.models import User
from assistant.schedules.models import Schedule


def access_schedule(user: User, schedule_id: object) -> Schedule:
    try:
        return Schedule.objects.select_related("user").get(user=user, pk=str(schedule_id))
    except (Schedule.DoesNotExist, ValidationError):
        raise Http404("There is no such schedule.") from None
