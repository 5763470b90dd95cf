"""A message as Graph gives it."""

from typing import Annotated

from pydantic import AwareDatetime, Field

from assistant.integrations.graph import Body, Recipient, Resource
from assistant.tools import ThingKind

MAIL = ThingKind("m", "a mail", "list_emails or search_emails")
MailId = Annotated[str, Field(min_length=1, max_length=1000), MAIL]
ENVELOPE = "id,subject,from,toRecipients,ccRecipients,replyTo,receivedDateTime,conversationId,isDraft"
SUMMARY = f"{ENVELOPE},isRead,hasAttachments,importance,bodyPreview,webLink,flag"
WHOLE = f"{SUMMARY},body"


class Flag(Resource):
    flag_status: str = "notFlagged"


class Header(Resource):
    name: str
    value: str = ""


class Message(Resource):
    id: str
    subject: str = ""
    author: Recipient = Field(Recipient(), alias="from")
    to_recipients: list[Recipient] = []
    cc_recipients: list[Recipient] = []
    reply_to: list[Recipient] = []
    received_date_time: AwareDatetime | None = None
    conversation_id: str = ""
    internet_message_id: str = ""
    is_read: bool = True
    is_draft: bool = False
    has_attachments: bool = False
    importance: str = "normal"
    body_preview: str = ""
    body: Body = Body()
    web_link: str = ""
    internet_message_headers: list[Header] = []
    unique_body: Body = Body()  # Without the history that it quotes.
    parent_folder_id: str = ""
    flag: Flag = Flag()
    inference_classification: str = "focused"
    kind: str = Field("", alias="@odata.type")

    @property
    def is_invitation(self) -> bool:
        """Or a change, a cancellation or an answer."""
        return "eventMessage" in self.kind
