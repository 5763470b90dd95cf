"""Sending and replying. What goes out is read back from the approved preview."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from django.utils.translation import gettext_noop
from pydantic import Field, field_validator

from approvals.base.phrases import phrase
from approvals.preview import Fact, Origin, Preview
from assistant.integrations import graph
from assistant.integrations.arguments import Words
from assistant.integrations.mail import addresses, receipts
from assistant.integrations.mail.messages import ENVELOPE, MailId, Message
from assistant.tools import Args, Context, ToolError

TO, CC, SUBJECT, SENT = gettext_noop("To"), gettext_noop("Cc"), gettext_noop("Subject"), gettext_noop("Sent")


class SendEmail(Args):
    """Send a new mail, in plain text. Never guess an address."""

    to: addresses.Addresses = Field(min_length=1)
    subject: str = Field(max_length=255)
    body: str = Field(max_length=100_000)
    cc: addresses.Addresses = []

    @field_validator("subject")
    @classmethod
    def _one_line(cls, subject: str) -> str:
        if len(subject.strip().splitlines()) > 1:
            raise ValueError("a subject may not hold a line break")
        return subject.strip()


class ReplyToEmail(Args):
    """Reply to a mail, in plain text, by its id from a list or search."""

    email_id: MailId
    body: Words = Field(max_length=100_000)
    reply_all: bool = False


def preview_send(context: Context, args: SendEmail) -> Preview:
    facts = (*_recipient_facts(args.to, args.cc), Fact(label=SUBJECT, value=args.subject))
    title = gettext_noop("Send a mail")
    return Preview(title=title, account=context.api.account, facts=facts, body=args.body, done=SENT)


def preview_reply(context: Context, args: ReplyToEmail) -> Preview:
    mail = graph.get(context.api, Message, "me", "messages", args.email_id, select=ENVELOPE)
    if mail.is_draft:
        raise ToolError(phrase("That is a draft, which cannot be replied to."))
    subject = " ".join(mail.subject.splitlines())
    to, cc = _reply_recipients(mail, context.api.account.lower(), args.reply_all)
    facts = [
        *_recipient_facts(to, cc, Origin(kind="thread")),
        Fact(label=SUBJECT, value=subject if subject.lower().startswith("re:") else f"RE: {subject}"),
        Fact(label=gettext_noop("In reply to"), value=_described(context, mail)),
    ]
    latest = _latest_in_thread(context, mail)
    if latest.id != mail.id:
        facts.append(Fact(label=gettext_noop("Newer in this thread"), value=_described(context, latest)))
    return Preview(
        title=gettext_noop("Reply to a mail"),
        account=context.api.account,
        facts=tuple(facts),
        body=args.body,
        bound={"latest_in_thread": latest.id},
        done=SENT,
    )


def send(context: Context, args: SendEmail) -> str:
    context.api.post("me", "sendMail", json={"message": _message(context), "saveToSentItems": True})
    return _outcome(context)


def reply(context: Context, args: ReplyToEmail) -> str:
    # Not as a `comment`, which Graph would read as HTML and follow with the quoted thread.
    path = ("me", "messages", args.email_id, "reply")
    context.api.post(*path, json={"message": _message(context)}, headers=graph.HEADERS)
    return _outcome(context)


def reconcile(context: Context, args: Args) -> str | None:
    found = receipts.was_sent(context.api, context.approval_id, _approved(context, SUBJECT)[0])
    return phrase(f"Sent to {_people(context)}. It is in Sent Items.") if found else None


def _recipient_facts(to: list[str], cc: list[str], origin: Origin | None = None) -> list[Fact]:
    labelled = [(TO, address) for address in to] + [(CC, address) for address in cc if address not in to]
    return [Fact(label=label, value=address, kind="recipient", origin=origin) for label, address in labelled]


def _reply_recipients(mail: Message, own_address: str, reply_all: bool) -> tuple[list[str], list[str]]:
    # As in a mail program: Reply-To wins over From, and answering one's own mail writes to its recipients again.
    to = _usable(mail.reply_to or (mail.to_recipients if mail.author.address == own_address else [mail.author]))
    if not to:
        raise ToolError(phrase("That mail names nobody to reply to."))
    others = _usable(mail.to_recipients + mail.cc_recipients) if reply_all else []
    return to, [address for address in others if address != own_address]


def _usable(people: Iterable[graph.Recipient]) -> list[str]:
    try:
        return list(dict.fromkeys(addresses.bare(person.address) for person in people))
    except ValueError:
        raise ToolError(phrase("That mail has an address that cannot be replied to. Use send_email instead.")) from None


def _latest_in_thread(context: Context, mail: Message) -> Message:
    if not mail.conversation_id:
        return mail
    # Sorted here, because Graph refuses to sort a list that is filtered by conversation.
    params = {"$select": ENVELOPE, "$filter": "conversationId eq '{}'".format(mail.conversation_id.replace("'", "''"))}
    thread = [
        other for other in graph.walk(context.api, Message, "me", "messages", params=params) if not other.is_draft
    ]
    never = datetime.min.replace(tzinfo=UTC)
    return max([mail, *thread], key=lambda one: (one.received_date_time or never, one.id != mail.id, one.id))


def _described(context: Context, mail: Message) -> str:
    if not mail.received_date_time:
        return mail.author.address
    return f"{mail.author.address}, {mail.received_date_time.astimezone(context.user.zone):%Y-%m-%d %H:%M}"


def _preview(context: Context) -> Preview:
    if context.approved is None or not context.approval_id:
        raise ToolError("A mail is sent only from an approval.")
    return context.approved


def _approved(context: Context, label: str) -> list[str]:
    return [fact.value for fact in _preview(context).facts if fact.label == label]


def _message(context: Context) -> dict[str, Any]:
    return {
        "subject": _approved(context, SUBJECT)[0],
        "body": {"contentType": "text", "content": _preview(context).body},
        "toRecipients": [{"emailAddress": {"address": address}} for address in _approved(context, TO)],
        "ccRecipients": [{"emailAddress": {"address": address}} for address in _approved(context, CC)],
        "internetMessageHeaders": [{"name": receipts.HEADER, "value": context.approval_id}],
    }


def _outcome(context: Context) -> str:
    return phrase(f"Sent to {_people(context)}.")


def _people(context: Context) -> str:
    return ", ".join(_approved(context, TO) + _approved(context, CC))
