"""Temporary credentials, one set for each person. They are kept in this process's memory and nowhere else."""

import re
from datetime import datetime, timedelta
from typing import Annotated, NamedTuple

import pydantic
from django.utils import timezone

from approvals.audit import actions as audit
from approvals.base.phrases import phrase
from assistant.identity.client import Api
from assistant.identity.errors import OutcomeUnknown, ServiceError
from assistant.identity.models import User
from assistant.integrations.huaweicloud import actions
from assistant.integrations.huaweicloud.models import Agency
from assistant.integrations.huaweicloud.signer import Key, Signer

LABEL = "Huawei Cloud"
DURATION = 3600
EARLY = timedelta(minutes=5)

HeaderSafe = Annotated[str, pydantic.StringConstraints(pattern=r"^[!-~]+$")]


class Issued(pydantic.BaseModel):
    access_key_id: HeaderSafe
    secret_access_key: HeaderSafe
    security_token: HeaderSafe
    expiration: pydantic.AwareDatetime


class Session(NamedTuple):
    key: Key
    expires_at: datetime
    configured_at: datetime  # Any change by an admin ends it, in every process.


_sessions: dict[int, Session] = {}


def iam(agency: Agency, user: User) -> Api:
    return Api(agency.iam_url, LABEL, _Assumed(agency, user))


def assume(agency: Agency, name: str) -> Session:
    key = actions.stored_key()
    if key is None:
        raise ServiceError(phrase("No Huawei Cloud key is stored. An admin can enter one in the admin site."))
    wish = {"agency_urn": agency.urn, "agency_session_name": name, "duration_seconds": DURATION}
    try:
        reply = Api(agency.sts_url, f"{LABEL} STS", Signer(key)).post("v5", "agencies", "assume", json=wish)
        issued = Issued.model_validate(reply["credentials"])
    except OutcomeUnknown:  # Credentials that never arrived have done nothing.
        raise ServiceError(
            phrase("%(label)s STS failed to answer. Try again.", label=LABEL), code="unreachable"
        ) from None
    except (TypeError, KeyError, pydantic.ValidationError):
        raise ServiceError(
            phrase("%(label)s STS sent a reply without usable credentials.", label=LABEL), code="malformed"
        ) from None
    temporary = Key(issued.access_key_id, issued.secret_access_key, issued.security_token)
    return Session(temporary, issued.expiration, agency.updated_at)


def session_name(user: User) -> str:
    """The user name. One that STS would refuse is mended, and kept distinct by an id that no user name can end in."""
    name = re.sub(r"[^A-Za-z0-9_+.@-]", "_", user.username)[:100]
    return name if name == user.username and len(name) > 1 else f"{name}={user.pk}"


class _Assumed(Signer):
    """A person's session, which a 401 replaces once."""

    def __init__(self, agency: Agency, user: User) -> None:
        self._agency, self._user, self._fresh = agency, user, False
        held = _sessions.get(user.pk)
        if held and held.configured_at == agency.updated_at and held.expires_at - EARLY > timezone.now():
            super().__init__(held.key)
        else:
            super().__init__(self._begin())

    def renew(self) -> bool:
        if self._fresh:
            return False
        self.key = self._begin()
        return True

    def _begin(self) -> Key:
        name = session_name(self._user)
        session = assume(self._agency, name)
        audit.record("huaweicloud.assumed", actor=self._user, agency=self._agency.urn, session_name=name)
        _sessions[self._user.pk], self._fresh = session, True
        return session.key
