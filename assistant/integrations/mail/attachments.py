"""A mail's attachments."""

from itertools import islice
from typing import Annotated, Any

from pydantic import Field

from approvals.base.phrases import phrase
from assistant.files import reading
from assistant.identity.client import Api, Verbatim
from assistant.integrations import file_results, graph, paging
from assistant.integrations.mail.messages import MailId
from assistant.tools import Args, Context, Result, Thing, ThingKind, ToolError
from assistant.tools.advice import with_advice
from assistant.tools.results import as_data

ATTACHMENT = ThingKind("a", "an attachment", "get_email", takes_names=True)
MOST = 100


class Attachment(graph.Resource):
    id: str
    name: str = ""
    size: int = 0
    is_inline: bool = False
    kind: str = Field("", alias="@odata.type")

    @property
    def is_link(self) -> bool:
        return self.kind.endswith("referenceAttachment")

    @property
    def thing(self) -> Thing:
        return ATTACHMENT(self.id, self.name)


class ReadAttachment(Args):
    """Read a mail's attachment."""

    email_id: MailId
    # Or its name; or nothing, if the mail has only one.
    attachment_id: Annotated[str, Field(max_length=1000), ATTACHMENT] = ""
    page: paging.Page = ""


def of(api: Api, mail_id: str) -> list[Attachment]:
    listed = graph.walk(
        api, Attachment, "me", "messages", mail_id, "attachments", params={"$select": "id,name,size,isInline"}
    )
    with graph.by_id():
        return list(islice(listed, MOST))


def shown(attachments: list[Attachment]) -> list[dict[str, Any]]:
    return [{"id": each.thing, "name": each.name[:200], "size": each.size} for each in attachments]


def download(api: Api, mail_id: str, attachment: Attachment) -> bytes:
    if attachment.is_link:
        raise reading.Unreadable(
            phrase("%(name)s is only a link to a file. Search for that file.", name=attachment.name)
        )
    reading.check_size(attachment.name, attachment.size)
    path = ("me", "messages", mail_id, "attachments", attachment.id, Verbatim("$value"))
    return api.request("GET", *path, headers=graph.HEADERS | {"Accept": "*/*"}, max_bytes=reading.LARGEST).content


def read_attachment(context: Context, args: ReadAttachment) -> Result:
    there = of(context.api, args.email_id)
    files = [each for each in there if not each.is_inline] or there
    named = [each for each in there if args.attachment_id in (each.id, each.name)]
    if len(chosen := named or (files if not args.attachment_id else [])) != 1:
        if not there:
            raise ToolError(phrase("That mail has no attachment."))
        names = as_data("; ".join(each.name[:200] for each in there))
        raise ToolError(
            with_advice(phrase("It is not clear which attachment is meant."), f"one of these as attachment_id: {names}")
        )
    return file_results.of_bytes(context, chosen[0].thing, download(context.api, args.email_id, chosen[0]), args.page)
