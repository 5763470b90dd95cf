from typing import Any

import pydantic
from django.utils.translation import gettext_noop as _

from assistant.identity.client import Api
from assistant.identity.errors import ServiceError
from assistant.integrations import paging
from assistant.integrations.huaweicloud import access, sessions
from assistant.tools import Args, Context, ReadTool, ToolError

MOST_PAGES = 10
LONGEST_DESCRIPTION = 100


class ListUsers(Args):
    """List the company's Huawei Cloud IAM users."""

    limit: paging.Limit = 50
    page: str = pydantic.Field("", max_length=1000)


class IamUser(pydantic.BaseModel):
    user_id: str
    user_name: str
    enabled: bool
    is_root_user: bool = False
    description: str | None = None
    created_at: str | None = None

    def summary(self) -> dict[str, Any]:
        description = (self.description or "")[:LONGEST_DESCRIPTION] or None
        return self.model_copy(update={"description": description}).model_dump(exclude_defaults=True)


class PageInfo(pydantic.BaseModel):
    next_marker: str | None = None


class Page(pydantic.BaseModel):
    users: list[IamUser]
    page_info: PageInfo | None = None


def list_users(context: Context, args: ListUsers) -> dict[str, Any]:
    agency = access.agency_for(context.user)
    if agency is None:
        raise ToolError("Only members of the group that an admin has named may use Huawei Cloud.")
    iam = sessions.iam(agency, context.user)
    users: list[IamUser] = []
    markers = [args.page]
    while len(users) < args.limit and len(markers) <= MOST_PAGES:
        try:
            found, marker = read_page(iam, args.limit - len(users), markers[-1])
        except ServiceError as error:
            if not users:
                raise
            return _result(users, next_page=markers[-1], incomplete=f"The rest could not be read: {error}")
        users += found
        if not marker:
            return _result(users)
        if marker in markers:
            return _result(users, incomplete="Huawei Cloud gave the same page twice, so there may be more users.")
        markers.append(marker)
    return _result(users, next_page=markers[-1])


def read_page(iam: Api, limit: int, marker: str = "") -> tuple[list[IamUser], str]:
    try:
        page = Page.model_validate(iam.get("v5", "users", params={"limit": limit, "marker": marker or None}))
    except pydantic.ValidationError:
        raise ServiceError("Huawei Cloud sent a list of users that Deputy cannot read.", code="malformed") from None
    return page.users, (page.page_info and page.page_info.next_marker) or ""


def _result(users: list[IamUser], **notes: str) -> dict[str, Any]:
    # The notes come first, where cutting a long result cannot lose them.
    return {**notes, "users": list({user.user_id: user.summary() for user in users}.values())}


TOOLS = [
    ReadTool(
        name="huaweicloud_list_iam_users",
        label=_("List Huawei Cloud IAM users"),
        args=ListUsers,
        run=list_users,
        offered=access.has_agency,
        example=_("List our Huawei Cloud IAM users"),
    )
]
