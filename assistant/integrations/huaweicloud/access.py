from django.db.models import QuerySet

from approvals.base.small_reads import small_read
from assistant.identity.models import User
from assistant.integrations.huaweicloud.models import Agency


def agency_for(user: User) -> Agency | None:
    """The agency, if this person is in its group."""
    return _agencies(user).first()


def has_agency(user: User) -> bool:
    return bool(_agency_ids(user))


def _agencies(user: User) -> QuerySet[Agency]:
    return Agency.objects.filter(group__user=user, group__user__is_active=True)


_agency_ids = small_read("id")(_agencies)
