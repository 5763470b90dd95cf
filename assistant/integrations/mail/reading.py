"""Listing, searching and reading mail."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, Literal

from django.utils.translation import gettext_noop
from pydantic import Field

from assistant.integrations import graph, organisation, paging, times
from assistant.integrations.arguments import Words
from assistant.integrations.events import Edge, Event, Location
from assistant.integrations.mail import attachments
from assistant.integrations.mail.messages import MAIL, SUMMARY, WHOLE, Message
from assistant.integrations.replies import compact, parse
from assistant.tools import Args, Context, Result, Source

# A long list is for sorting, which a mail's first sentence is enough for. Previews are half of what it costs.
FEW, SHORT_PREVIEW, EARLIER = 15, 140, 5


class ListEmails(Args):
    """List the user's mail, or only the unread, newest first."""

    folder: Literal["inbox", "sentitems", "drafts", "archive", "deleteditems", "junkemail"] = "inbox"
    unread_only: bool = False
    since: times.Time | None = None
    before: times.Time | None = None
    limit: paging.Limit = 25
    page: paging.Page = ""


class SearchEmails(Args):
    """Search all of the user's mail by words, from:NAME, to:NAME or subject:WORD."""

    query: Words = Field(max_length=500)
    limit: paging.Limit = 25
    page: paging.Page = ""


class GetEmail(Args):
    """Read one whole mail, by its id from a list or search."""

    email_id: Annotated[str, Field(min_length=1, max_length=1000), replace(MAIL, takes_names=True)]
    page: paging.Page = ""


class Invitation(graph.Resource):
    start_date_time: Edge | None = None
    end_date_time: Edge | None = None
    location: Location = Location()
    event: Event | None = None


def list_emails(context: Context, args: ListEmails) -> Result:
    zone = context.user.zone
    # Graph refuses a filter unless it starts with the property that the list is sorted by.
    clauses = [f"receivedDateTime ge {times.utc(times.moment(args.since or '1900-01-02', zone))}"]
    if args.before:
        clauses.append(f"receivedDateTime lt {times.utc(times.moment(args.before, zone))}")
    if args.unread_only:
        clauses.append("isRead eq false")
    params = {"$select": SUMMARY, "$orderby": "receivedDateTime desc", "$count": "true"}
    if args.since or len(clauses) > 1:
        params["$filter"] = " and ".join(clauses)
    path, top = ("me", "mailFolders", args.folder, "messages"), paging.reach(args.page, args.limit)
    told: dict[str, Any] = {}
    found = _listing(graph.walk(context.api, Message, *path, params=params, top=top, told=told), context, args, told)
    if not found.data["emails"] and args.folder != "inbox":
        found = replace(found, data=found.data | {"note": f"This is only {args.folder}. New mail is in the inbox."})
    if found.data["emails"] or not args.since or args.page:
        return found
    # An empty list is easily taken for an empty mailbox.
    earlier = list_emails(context, args.model_copy(update={"since": None, "limit": min(args.limit, EARLIER)}))
    note = "These are the latest from before that time, as none came since."
    return replace(earlier, data={"note": note, "emails": earlier.data["emails"]}) if earlier.data["emails"] else found


def search_emails(context: Context, args: SearchEmails) -> Result:
    query = args.query if args.query.count('"') % 2 == 0 else args.query.replace('"', " ")
    escaped = " ".join(query.split()).replace("\\", "\\\\").replace('"', '\\"')
    params, top = {"$select": SUMMARY, "$search": f'"{escaped}"'}, paging.reach(args.page, args.limit)
    return _listing(graph.walk(context.api, Message, "me", "messages", params=params, top=top), context, args, {})


def get_email(context: Context, args: GetEmail) -> Result:
    try:
        mail = graph.get(context.api, Message, "me", "messages", args.email_id, select=WHOLE)
    except graph.NotFound:
        return _by_words(context, args)
    files = attachments.shown(attachments.of(context.api, mail.id)) if mail.has_attachments else []
    more = compact(
        to=graph.named(mail.to_recipients, 20),
        cc=graph.named(mail.cc_recipients, 20),
        reply_to=graph.named(mail.reply_to, 10),
        attachments=files,
    )
    shown, sources = summary(mail, context, preview=0) | more, []
    if mail.is_invitation and (event := _event_of(context, mail)):
        shown["event"], sources = event.summary(context), [event.source(context)]
    shown |= paging.take_text("body", mail.body.text, args.page)
    return Result(shown, [source(mail, context, shown["body"], *(file["name"] for file in files)), *sources])


def _by_words(context: Context, args: GetEmail) -> Result:
    """Models give a sender or a subject in the place of an id. Reading what matches does no harm."""
    found = search_emails(context, SearchEmails(query=args.email_id[:500].strip() or "?"))
    if not (mails := found.data["emails"]):
        raise graph.NotFound(MAIL.found_with)
    if len(mails) == 1 and mails[0]["id"] != args.email_id:
        found = get_email(context, GetEmail(email_id=mails[0]["id"], page=args.page))
    return replace(found, data={"note": "That was no id, so this is what a search for it found."} | found.data)


def _event_of(context: Context, mail: Message) -> Event | None:
    """An invitation's own time and place are in its event, unless that has been declined or deleted."""
    params = {"$expand": "microsoft.graph.eventMessage/event"}
    found = context.api.get("me", "messages", mail.id, params=params, headers=graph.HEADERS)
    invitation = parse(Invitation, found, graph.SERVICE)
    if invitation.event or not (invitation.start_date_time and invitation.end_date_time):
        return invitation.event
    edges = {"start": invitation.start_date_time, "end": invitation.end_date_time, "location": invitation.location}
    return Event.model_validate({"id": "", "subject": mail.subject, "organizer": mail.author, **edges})


def _listing(
    messages: Iterable[Message], context: Context, args: ListEmails | SearchEmails, told: dict[str, Any]
) -> Result:
    found = paging.take(messages, lambda mail: summary(mail, context), args.page, args.limit, told)
    shown = [summary(mail, context, SHORT_PREVIEW if len(found.items) > FEW else 255) for mail in found.items]
    newest: dict[str, str] = {}
    for mail, entry in zip(found.items, shown, strict=True):
        if mail.conversation_id and newest.setdefault(mail.conversation_id, entry["id"]) != mail.id:
            entry["same_thread_as"] = newest[mail.conversation_id]
    return Result(found.notes | {"emails": shown}, [source(mail, context) for mail in found.items])


def summary(mail: Message, context: Context, preview: int = 255) -> dict[str, Any]:
    """`preview` is the most characters of its text to give."""
    account, text = context.api.account.lower(), " ".join(mail.body_preview.split())
    thing = MAIL(mail.id, f"{mail.subject} · {mail.author}", mail.web_link)
    return {"id": thing, "from": str(mail.author), "subject": mail.subject} | compact(
        to=[person.address for person in mail.to_recipients] != [account] and graph.named(mail.to_recipients, 3),
        received=mail.received_date_time and times.local(mail.received_date_time, context.user.zone),
        unsent_draft=mail.is_draft,
        outside=bool(mail.author.address)
        and not mail.is_draft
        and organisation.is_outside(mail.author.address, account),
        invitation=mail.is_invitation,
        unread=not mail.is_read,
        flagged=mail.flag.flag_status == "flagged",
        important=mail.importance == "high",
        has_attachments=mail.has_attachments,
        preview=bool(preview) and text[:preview] + "…" * (len(text) > preview),
    )


def source(mail: Message, context: Context, *more_text: str) -> Source:
    # Anyone can write the user's address into From, so a mail's recipients are not taken to be known for that.
    people = [each.person() for each in (mail.author, *mail.reply_to, *mail.to_recipients, *mail.cc_recipients)]
    text = "\n".join([mail.subject, *(more_text or [mail.body_preview])])
    label = gettext_noop("a mail from %(name)s")
    return Source(label, mail.author.address, text, mail.received_date_time, people=people[:100], about=mail.subject)
