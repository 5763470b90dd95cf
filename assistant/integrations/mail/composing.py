"""The cards of a new mail, a reply and a forward."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any

from django.utils.translation import gettext_noop
from pydantic import Field, field_validator

from approvals.base.phrases import phrase
from approvals.card import formatting
from approvals.preview import Attachment, Fact, Origin, Preview, Quote
from assistant.files import actions as files
from assistant.files.models import File
from assistant.integrations import addresses, graph, onedrive
from assistant.integrations.arguments import Words
from assistant.integrations.mail import attachments, threads
from assistant.integrations.mail.messages import ENVELOPE, MailId, Message
from assistant.tools import UNLISTED, Args, Context, ToolError

TO, CC, BCC, SUBJECT = gettext_noop("To"), gettext_noop("Cc"), gettext_noop("Bcc"), gettext_noop("Subject")
ATTACHED_MEGABYTES = 3  # Graph takes no more in the request that sends.
LONGEST_QUOTE = 20_000
FileIds = Annotated[list[Annotated[str, files.FILE]], Field(max_length=files.MOST_IN_A_MESSAGE)]


class SendEmail(Args):
    """Send a new mail, in Markdown. Never guess an address."""

    to: addresses.Addresses = Field(min_length=1)
    subject: str = Field(max_length=255)
    body: str = Field(max_length=100_000)
    cc: addresses.Addresses = []
    bcc: addresses.Addresses = []
    attachments: FileIds = []

    @field_validator("subject")
    @classmethod
    def _one_line(cls, subject: str) -> str:
        if len(subject.strip().splitlines()) > 1:
            raise ValueError(phrase("a subject may not hold a line break"))
        return subject.strip()


class ReplyToEmail(Args):
    """Reply to a mail, by its id from a list or search."""

    email_id: MailId
    body: Words = Field(max_length=100_000)
    reply_all: bool = False
    bcc: Annotated[addresses.Addresses, UNLISTED] = []
    attachments: FileIds = []


class ForwardEmail(Args):
    """Forward a mail with its attachments."""

    email_id: MailId
    to: addresses.Addresses = Field(min_length=1)
    body: str = Field("", max_length=100_000)
    cc: Annotated[addresses.Addresses, UNLISTED] = []
    bcc: Annotated[addresses.Addresses, UNLISTED] = []


class Profile(graph.Resource):
    mail: str = ""
    user_principal_name: str = ""
    proxy_addresses: list[str] = []


def preview_send(context: Context, args: SendEmail) -> Preview:
    facts = [*_recipients({TO: args.to, CC: args.cc, BCC: args.bcc}), Fact(label=SUBJECT, value=args.subject)]
    return _card(
        context, gettext_noop("Send a mail"), facts, args.body, attachments=_attached(context, args.attachments)
    )


def preview_reply(context: Context, args: ReplyToEmail) -> Preview:
    mail = _original(context, args.email_id)
    to, cc = _answerable(context, mail, args.reply_all)
    facts = [
        *_recipients({TO: to, CC: cc}, Origin(kind="thread")),
        *_recipients({BCC: [address for address in args.bcc if address not in to + cc]}),
        _subject("RE", mail),
        Fact(label=gettext_noop("In reply to"), value=_described(context, mail), quoted=True),
    ]
    if (latest := threads.of(context.api, mail)[-1]).id != mail.id:
        facts.append(Fact(label=gettext_noop("Newer in this thread"), value=_described(context, latest), quoted=True))
    more = {"quote": _quote(mail), "attachments": _attached(context, args.attachments)}
    return _card(context, gettext_noop("Reply to a mail"), facts, args.body, latest.id, **more)


def preview_forward(context: Context, args: ForwardEmail) -> Preview:
    mail = _original(context, args.email_id)
    facts = [*_recipients({TO: args.to, CC: args.cc, BCC: args.bcc}), _subject("FW", mail)]
    # Pictures inside the text go along too, and do not count for `has_attachments`.
    there = attachments.of(context.api, mail.id)
    facts += [Fact(label=gettext_noop("Linked file"), value=each.name, quoted=True) for each in there if each.is_link]
    copies = [
        files.keep(context.user, context.conversation_id, each.name, attachments.download(context.api, mail.id, each))
        for each in there
        if not each.is_link
    ]
    attached = tuple(map(_attachment, copies))
    return _card(context, gettext_noop("Forward a mail"), facts, args.body, quote=_quote(mail), attachments=attached)


def _card(context: Context, title: str, facts: list[Fact], body: str, latest: str = "", **more: Any) -> Preview:
    bound = {"latest_in_thread": latest} if latest else {}
    fields = {
        "title": title,
        "account": context.api.account,
        "body": body,
        "bound": bound,
        "done": gettext_noop("Sent"),
    }
    if context.approved and not context.approved.draftable:
        # Asked for by a version that sent plain text with no quote. It goes out as it was shown.
        return Preview(facts=tuple(fact.model_copy(update={"quoted": False}) for fact in facts), **fields)
    signature = context.user.signature.strip()
    signature = "" if body.rstrip().endswith(signature) else signature
    kind = "markdown" if formatting.is_formatted(f"{body}\n\n{signature}") else "text"
    return Preview(facts=tuple(facts), body_kind=kind, signature=signature, draftable=True, **fields, **more)


def _recipients(lists: dict[str, list[str]], origin: Origin | None = None) -> list[Fact]:
    labels: dict[str, str] = {}
    for label, listed in lists.items():
        labels |= {address: label for address in listed if address not in labels}
    return [Fact(label=label, value=address, kind="recipient", origin=origin) for address, label in labels.items()]


def _original(context: Context, mail_id: str) -> Message:
    mail = graph.get(context.api, Message, "me", "messages", mail_id, select=f"{ENVELOPE},body")
    if mail.is_draft:
        raise ToolError(phrase("That is a draft, which cannot be replied to or forwarded."))
    return mail


def _subject(prefix: str, mail: Message) -> Fact:
    subject = " ".join(mail.subject.splitlines())
    return Fact(
        label=SUBJECT,
        value=subject if subject.upper().startswith(f"{prefix}:") else f"{prefix}: {subject}",
        quoted=True,
    )


def _quote(mail: Message) -> Quote:
    text = mail.body.text
    return Quote(
        author=str(mail.author), at=mail.received_date_time, text=text[:LONGEST_QUOTE], cut=len(text) > LONGEST_QUOTE
    )


def _described(context: Context, mail: Message) -> str:
    if not mail.received_date_time:
        return mail.author.address
    return f"{mail.author.address}, {mail.received_date_time.astimezone(context.user.zone):%Y-%m-%d %H:%M}"


def _answerable(context: Context, mail: Message, reply_all: bool) -> tuple[list[str], list[str]]:
    own = {context.api.account.lower()}
    if reply_all:
        profile = graph.get(context.api, Profile, "me", select="mail,userPrincipalName,proxyAddresses")
        known = [profile.mail, profile.user_principal_name, *profile.proxy_addresses]
        own |= {address.lower().removeprefix("smtp:") for address in known}
    # As in a mail program: Reply-To wins over From, and answering one's own mail writes to its recipients again.
    to = _usable(mail.reply_to or (mail.to_recipients if mail.author.address in own else [mail.author]))
    if not (to := [address for address in to if address not in own] or to):
        raise ToolError(phrase("That mail names nobody who can be replied to. Use send_email instead."))
    others = _usable(mail.to_recipients + mail.cc_recipients) if reply_all else []
    return to, [address for address in others if address not in own]


def _usable(people: Iterable[graph.Recipient]) -> list[str]:
    """Without such entries as "Undisclosed recipients", which have no address."""
    found = []
    for person in people:
        with suppress(ValueError):
            found.append(addresses.bare(person.address))
    return list(dict.fromkeys(found))


def _attached(context: Context, file_ids: list[str]) -> tuple[Attachment, ...]:
    kept = [onedrive.kept(context, file_id) for file_id in dict.fromkeys(file_ids)]
    if sum(file.size for file in kept) > ATTACHED_MEGABYTES * 10**6:
        raise ToolError(
            phrase(
                "A mail's attachments can have %(attached_megabytes)s MB together. Send a link instead.",
                attached_megabytes=ATTACHED_MEGABYTES,
            )
        )
    return tuple(map(_attachment, kept))


def _attachment(file: File) -> Attachment:
    return Attachment(name=file.name, size=file.size, sha256=file.sha256, reference=str(file.pk))
