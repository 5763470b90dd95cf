from assistant.identity.models import User
from assistant.integrations.huaweicloud.models import Agency


def agency_for(user: User) -> Agency | None:
    """The agency, if this person is in its group."""
    return Agency.objects.filter(group__user=user, group__user__is_active=True).first()
