from django.utils.translation import gettext_noop

from assistant.integrations.mail import reading, sending
from assistant.tools import GuardedTool, ReadTool, Tool

CANNOT = "archive, move, delete, flag or forward mail, or open attachments"
TOOLS: list[Tool] = [
    ReadTool(
        name="list_emails",
        label=gettext_noop("List mail"),
        example=gettext_noop("Summarise my unread mail"),
        provider="microsoft",
        scopes={"Mail.Read"},
        args=reading.ListEmails,
        run=reading.list_emails,
    ),
    ReadTool(
        name="get_email",
        label=gettext_noop("Read a mail"),
        provider="microsoft",
        scopes={"Mail.Read"},
        args=reading.GetEmail,
        run=reading.get_email,
    ),
    ReadTool(
        name="search_emails",
        label=gettext_noop("Search mail"),
        provider="microsoft",
        scopes={"Mail.Read"},
        args=reading.SearchEmails,
        run=reading.search_emails,
    ),
    GuardedTool(
        name="send_email",
        label=gettext_noop("Send a mail"),
        provider="microsoft",
        scopes={"Mail.Send"},
        args=sending.SendEmail,
        preview=sending.preview_send,
        perform=sending.send,
        one_request=True,
        reconcile=sending.reconcile,
        kind="sends_mail",
    ),
    GuardedTool(
        name="reply_to_email",
        label=gettext_noop("Reply to a mail"),
        example=gettext_noop("Draft a reply to my latest mail"),
        provider="microsoft",
        scopes={"Mail.Read", "Mail.Send"},
        args=sending.ReplyToEmail,
        preview=sending.preview_reply,
        perform=sending.reply,
        one_request=True,
        reconcile=sending.reconcile,
        kind="sends_mail",
    ),
]
