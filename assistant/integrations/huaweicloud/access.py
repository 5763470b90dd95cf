from assistant import small_reads
from assistant.identity.models import User
from assistant.integrations.huaweicloud.models import Agency


def agency_for(user: User) -> Agency | None:
    """The agency, if this person is in its group."""
    return Agency.objects.first() if has_agency(user) else None


def has_agency(user: User) -> bool:
    return user.is_active and bool(small_reads.read("agencies", user))
