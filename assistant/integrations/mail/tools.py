from collections.abc import Callable
from functools import partial

from django.utils.translation import gettext_noop

from assistant.integrations.graph import DELEGATES
from assistant.integrations.mail import attachments, composing, organizing, reading, sending, threads
from assistant.tools import GuardedTool, ReadTool, Tool

read_tool = partial(ReadTool, provider="microsoft", scopes={"Mail.Read"})
sending_tool: Callable[..., Tool] = partial(
    GuardedTool,
    provider="microsoft",
    perform=sending.send,
    one_request=True,
    reconcile=sending.reconcile,
    save_draft=sending.save_draft,
    kind="sends_mail",
    permittable=True,
)

TOOLS: list[Tool] = [
    read_tool(
        name="list_emails",
        label=gettext_noop("List mail"),
        example=gettext_noop("Summarise my unread mail"),
        args=reading.ListEmails,
        run=reading.list_emails,
    ),
    read_tool(name="get_email", label=gettext_noop("Read a mail"), args=reading.GetEmail, run=reading.get_email),
    read_tool(
        name="search_emails", label=gettext_noop("Search mail"), args=reading.SearchEmails, run=reading.search_emails
    ),
    sending_tool(
        name="send_email",
        label=gettext_noop("Send a mail"),
        scopes={"Mail.Send"},
        args=composing.SendEmail,
        preview=composing.preview_send,
        asked_with=(
            r"send|mail \w|write|tell|forward|repl|answer|let \w+ know"
            r"|ask|remind|share|thank|发|写|告诉|通知|回复|问|提醒"
        ),
    ),
    sending_tool(
        name="reply_to_email",
        label=gettext_noop("Reply to a mail"),
        example=gettext_noop("Draft a reply to my latest mail"),
        scopes={"Mail.Read", "Mail.Send"},
        args=composing.ReplyToEmail,
        preview=composing.preview_reply,
        asked_with=(
            rf"{DELEGATES}|repl|answer|respond|write|tell|send|thank|agree|confirm"
            r"|accept|decline|say\b|let \w+ know|get back|回|答|告诉|写|发|谢"
        ),
    ),
    sending_tool(
        name="forward_email",
        label=gettext_noop("Forward a mail"),
        scopes={"Mail.Read", "Mail.Send"},
        args=composing.ForwardEmail,
        preview=composing.preview_forward,
        asked_with=r"forward|fwd|pass|send|share|发",
    ),
    GuardedTool(
        name="organize_emails",
        label=gettext_noop("Sort mail"),
        example=gettext_noop("Clear my newsletters"),
        provider="microsoft",
        scopes={"Mail.ReadWrite"},
        args=organizing.OrganizeEmails,
        preview=organizing.preview,
        perform=organizing.perform,
        reconcile=organizing.reconcile,
        undo=organizing.undo,
        permittable=True,
        asked_with=(
            rf"{DELEGATES}|archiv|delet|mov(e|ing)|mark|flag|clea[rn]|sort"
            r"|tidy|file\b|triage|organi|trash|remov|rid of|归档|删|移|标|清|整理"
        ),
    ),
    read_tool(
        name="get_email_thread",
        label=gettext_noop("Read a thread"),
        args=threads.GetEmailThread,
        run=threads.get_thread,
    ),
    read_tool(
        name="list_unanswered_emails",
        label=gettext_noop("Find unanswered mail"),
        args=threads.ListUnansweredEmails,
        run=threads.list_unanswered,
    ),
    read_tool(
        name="read_attachment",
        label=gettext_noop("Read an attachment"),
        args=attachments.ReadAttachment,
        run=attachments.read_attachment,
    ),
]
