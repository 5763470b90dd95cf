"""Listing, searching and reading mail."""

from collections.abc import Iterable
from typing import Any, Literal

from django.utils.translation import gettext_noop
from pydantic import Field

from assistant.integrations import graph, paging, times
from assistant.integrations.arguments import Words
from assistant.integrations.mail.messages import MAIL, SUMMARY, WHOLE, MailId, Message
from assistant.integrations.replies import compact, words
from assistant.tools import Args, Context, Result, Source

# A long list is for sorting, which a mail's first sentence is enough for. Previews are half of what it costs.
FEW, SHORT_PREVIEW = 15, 140


class ListEmails(Args):
    """List the user's mail, newest first."""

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

    email_id: MailId
    page: paging.Page = ""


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
    return _listing(graph.walk(context.api, Message, *path, params=params, top=top, told=told), context, args, told)


def search_emails(context: Context, args: SearchEmails) -> Result:
    query = args.query if args.query.count('"') % 2 == 0 else args.query.replace('"', " ")
    escaped = " ".join(query.split()).replace("\\", "\\\\").replace('"', '\\"')
    params, top = {"$select": SUMMARY, "$search": f'"{escaped}"'}, paging.reach(args.page, args.limit)
    return _listing(graph.walk(context.api, Message, "me", "messages", params=params, top=top), context, args, {})


def get_email(context: Context, args: GetEmail) -> Result:
    mail = graph.get(context.api, Message, "me", "messages", args.email_id, select=WHOLE)
    more = compact(
        to=graph.named(mail.to_recipients, 20),
        cc=graph.named(mail.cc_recipients, 20),
        reply_to=graph.named(mail.reply_to, 10),
    )
    shown = _summary(mail, context) | more | paging.take_text("body", mail.body.text, args.page)
    return Result(shown, [_source(mail, shown)])


def _listing(
    messages: Iterable[Message], context: Context, args: ListEmails | SearchEmails, told: dict[str, Any]
) -> Result:
    found = paging.take(messages, lambda mail: _summary(mail, context), args.page, args.limit, told)
    if len(found.shown) > FEW:
        for shown in found.shown:
            if len(shown.get("preview", "")) > SHORT_PREVIEW:
                shown["preview"] = f"{shown['preview'][:SHORT_PREVIEW]}…"
    return Result(found.notes | {"emails": found.shown}, list(map(_source, found.items, found.shown)))


def _summary(mail: Message, context: Context) -> dict[str, Any]:
    thing = MAIL(mail.id, f"{mail.subject} · {mail.author}", mail.web_link)
    only_to_user = [person.address for person in mail.to_recipients] == [context.api.account.lower()]
    return {"id": thing, "from": str(mail.author), "subject": mail.subject} | compact(
        to=not only_to_user and graph.named(mail.to_recipients, 3),
        received=mail.received_date_time and times.local(mail.received_date_time, context.user.zone),
        unread=not mail.is_read,
        important=mail.importance == "high",
        has_attachments=mail.has_attachments,
        preview=" ".join(mail.body_preview.split()),
    )


def _source(mail: Message, shown: dict[str, Any]) -> Source:
    return Source(gettext_noop("a mail from %(name)s"), mail.author.address, words(shown), mail.received_date_time)
