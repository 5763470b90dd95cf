"""Sending a mail, or saving it as a draft. What goes out is read back from the approved card."""

import base64
from typing import Any

from django.utils.translation import gettext_noop

from approvals.base.phrases import phrase
from approvals.card import formatting
from assistant.files.models import File
from assistant.identity import client
from assistant.integrations import graph
from assistant.integrations.known_people import WRITTEN_TO
from assistant.integrations.mail import receipts
from assistant.integrations.mail.composing import BCC, CC, SUBJECT, TO, ForwardEmail, ReplyToEmail, SendEmail
from assistant.tools import Context, Person, Result, Source, ToolError

Mail = SendEmail | ReplyToEmail | ForwardEmail


def send(context: Context, args: Mail) -> Result:
    request = _request(context, args)
    request["message"]["internetMessageHeaders"] = [{"name": receipts.HEADER, "value": context.approval_id}]
    if isinstance(args, SendEmail):
        context.api.post("me", "sendMail", json=request | {"saveToSentItems": True})
    else:
        verb = "reply" if isinstance(args, ReplyToEmail) else "forward"
        context.api.post("me", "messages", args.email_id, verb, json=request, headers=graph.HEADERS)
    people = [Person(address, "", WRITTEN_TO) for address in _values(context, TO, CC, BCC)]
    source = Source(gettext_noop("a mail from %(name)s"), context.api.account, "", people=people, own=True)
    return Result(phrase("Sent to %(value)s.", value=_people(context)), [source])


def save_draft(context: Context, args: Mail) -> None:
    api = client.signed_in(context.user, "microsoft", ["Mail.ReadWrite"], account_id=context.api.account_id)
    if isinstance(args, SendEmail):
        api.post("me", "messages", json=_request(context, args)["message"])
    else:
        verb = "createReply" if isinstance(args, ReplyToEmail) else "createForward"
        api.post("me", "messages", args.email_id, verb, json=_request(context, args), headers=graph.HEADERS)


def reconcile(context: Context, args: Mail) -> str | None:
    found = receipts.was_sent(context.api, context.approval_id, _values(context, SUBJECT)[0])
    return phrase("Sent to %(value)s. It is in Sent Items.", value=_people(context)) if found else None


def _values(context: Context, *labels: str) -> list[str]:
    return [fact.value for fact in context.card.facts if fact.label in labels]


def _people(context: Context) -> str:
    return ", ".join(_values(context, TO, CC, BCC))


def _request(context: Context, args: Mail) -> dict[str, Any]:
    card = context.card
    message: dict[str, Any] = {"subject": _values(context, SUBJECT)[0]}
    for name, label in (("toRecipients", TO), ("ccRecipients", CC), ("bccRecipients", BCC)):
        message[name] = [{"emailAddress": {"address": address}} for address in _values(context, label)]
    if card.attachments and not isinstance(args, ForwardEmail):  # Graph adds a forwarded mail's own.
        message["attachments"] = [_file(context, each.reference, each.sha256) for each in card.attachments]
    if card.quote:  # Graph reads a comment as HTML, and puts the quoted mail under it, in its own formatting.
        return {"message": message, "comment": formatting.for_mail(card)}
    if card.body_kind == "markdown":
        return {"message": message | {"body": {"contentType": "html", "content": formatting.for_mail(card)}}}
    return {"message": message | {"body": {"contentType": "text", "content": card.text}}}


def _file(context: Context, file_id: str, sha256: str) -> dict[str, str]:
    file = File.objects.filter(pk=file_id, user=context.user).first()
    if file is None or (content := file.checked_content(sha256)) is None:
        raise ToolError(phrase("An attachment is no longer the file that was approved."))
    return {
        "@odata.type": "#microsoft.graph.fileAttachment",
        "name": file.name,
        "contentBytes": base64.b64encode(content).decode(),
    }
