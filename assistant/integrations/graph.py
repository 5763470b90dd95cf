"""What mail, calendar and files share of Microsoft Graph."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from approvals.base.phrases import phrase
from assistant.identity.client import Api, Reply
from assistant.identity.errors import ServiceError
from assistant.integrations import paging
from assistant.integrations.replies import M, parse
from assistant.tools import Person, ToolError, advice

SERVICE = "Microsoft 365"
# Without this an id changes when its mail is filed in another folder, perhaps while a reply waits for approval.
HEADERS = {"Prefer": 'IdType="ImmutableId"'}
LARGEST_PAGE = 200
# Words that leave it to the assistant to answer and file what has come in.
DELEGATES = "handle|deal with|take care|go through|work through|处理"


class NotFound(ToolError):
    def __init__(self, found_with: str = "") -> None:
        cause = phrase("Nothing has that id, or it was deleted. Search or list first to find it.")
        super().__init__(advice.with_advice(cause, f"an id from {found_with}.") if found_with else cause)


class Resource(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {name: value for name, value in data.items() if value is not None} if isinstance(data, dict) else data


class EmailAddress(Resource):
    name: str = ""
    address: str = ""


class Recipient(Resource):
    email_address: EmailAddress = EmailAddress()

    @property
    def address(self) -> str:
        return self.email_address.address.lower()

    def person(self, known: str = "") -> Person:
        return Person(self.address, self.email_address.name[:100], known)

    def __str__(self) -> str:
        name = self.email_address.name[:100]
        return (
            f"{name} <{self.address}>"
            if self.address and name.lower() not in ("", self.address)
            else self.address or name
        )


class Body(Resource):
    content_type: str = "text"
    content: str = ""

    @property
    def text(self) -> str:
        if self.content_type.lower() != "html":
            return self.content.replace("\r\n", "\n").strip()
        from assistant.integrations import html_text  # The parser is large, and only workers read mail.

        return html_text.of(self.content)


class Listing(BaseModel):
    value: list[Any]
    count: int | None = Field(None, alias="@odata.count")
    next_link: str | None = Field(None, alias="@odata.nextLink")


def get(api: Api, shape: type[M], *segments: str, select: str) -> M:
    with by_id():
        return parse(shape, api.get(*segments, params={"$select": select}, headers=HEADERS), SERVICE)


@contextmanager
def by_id() -> Iterator[None]:
    """Around a request for something that the model named."""
    try:
        yield
    except ServiceError as error:
        if (error.status == 404 and "Mailbox" not in error.code) or error.code.startswith("ErrorInvalidId"):
            raise NotFound from None
        raise


def walk(
    api: Api,
    shape: type[M],
    *segments: str,
    params: dict[str, Any],
    top: int = LARGEST_PAGE,
    told: dict[str, Any] | None = None,
) -> Iterator[M]:
    """Every item of a collection. A page is fetched only when it is needed. `told` gets the "total" of a $count."""
    params = params | {"$top": min(top, LARGEST_PAGE)}
    for reply in paging.replies(api, *segments, params=params, headers=HEADERS, next_link=_next_link):
        listing = parse(Listing, reply.json(), SERVICE)
        if told is not None and listing.count is not None:
            told["total"] = listing.count
        yield from (parse(shape, item, SERVICE) for item in listing.value)


def _next_link(reply: Reply) -> str | None:
    return parse(Listing, reply.json(), SERVICE).next_link


def searchable(words: str) -> str:
    """For a place between the double quotes of a $search."""
    return " ".join(words.replace('"', " ").replace("\\", " ").split())


def named(people: list[Recipient], most: int) -> list[str]:
    rest = [f"and {len(people) - most} more"] if len(people) > most else []
    return [str(person) for person in people[:most]] + rest
