"""Finding out whether a mail went out, when Graph's answer was lost."""

from email.parser import BytesHeaderParser
from itertools import islice

from assistant.identity.client import Api, Verbatim
from assistant.identity.errors import ServiceError
from assistant.integrations import graph
from assistant.integrations.mail.messages import Message
from assistant.tools import ToolError

HEADER = "x-deputy-approval"
RECENT = 100
MOST_DOWNLOADS = 5


def was_sent(api: Api, approval_id: str, subject: str) -> bool:
    """True only on proof. A connection that may send but not read has none."""
    params = {"$select": "id,subject,internetMessageHeaders", "$orderby": "sentDateTime desc"}
    try:
        listing = graph.walk(api, Message, "me", "mailFolders", "sentitems", "messages", params=params, top=RECENT)
        recent = list(islice(listing, RECENT))
        listed = {(one.name.lower(), one.value) for mail in recent for one in mail.internet_message_headers}
        if (HEADER, approval_id) in listed:
            return True
        # Graph often lists no headers for a sent mail, though its MIME form has them.
        alike = [mail for mail in recent if mail.subject.strip() == subject.strip()]
        return any(_mime_header(api, mail) == approval_id for mail in alike[:MOST_DOWNLOADS])
    except (ServiceError, ToolError):
        return False


def _mime_header(api: Api, mail: Message) -> str:
    path = ("me", "messages", mail.id, Verbatim("$value"))
    mime = api.request("GET", *path, headers=graph.HEADERS | {"Accept": "*/*"}).content
    return str(BytesHeaderParser().parsebytes(mime).get(HEADER, "")).strip()
