"""A mail's thread, and the threads that wait for an answer."""

import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Annotated, Any

from django.utils import timezone
from pydantic import Field

from assistant.identity.client import Api
from assistant.integrations import graph, paging, times
from assistant.integrations.mail import reading
from assistant.integrations.mail.messages import ENVELOPE, SUMMARY, MailId, Message
from assistant.integrations.replies import compact
from assistant.tools import UNLISTED, Args, Context, Result

NEVER = datetime.min.replace(tzinfo=UTC)
LONGEST_TEXT = 4000
MOST_READ, MOST_SHOWN = 1000, 40  # Of each folder; of each list.
ROBOT = re.compile(r"no-?_?reply|do-?not-?reply|notifications?@|newsletters?@|mailer-daemon|postmaster@")
BULK_HEADERS = {"list-unsubscribe", "list-id", "auto-submitted"}


class GetEmailThread(Args):
    """Read a mail's whole thread, oldest first."""

    email_id: MailId
    page: paging.Page = ""


class ListUnansweredEmails(Args):
    """List the threads in which the user owes a reply, or waits for one."""

    days: Annotated[int, Field(ge=1, le=90), UNLISTED] = 14


def of(api: Api, mail: Message, select: str = ENVELOPE) -> list[Message]:
    """Oldest first, and without drafts. Sorted here, as Graph refuses to sort a list filtered by conversation."""
    if not mail.conversation_id:
        return [mail]
    params = {"$select": select, "$filter": "conversationId eq '{}'".format(mail.conversation_id.replace("'", "''"))}
    thread = [each for each in graph.walk(api, Message, "me", "messages", params=params) if not each.is_draft]
    return sorted(thread or [mail], key=lambda each: (each.received_date_time or NEVER, each.id != mail.id, each.id))


def get_thread(context: Context, args: GetEmailThread) -> Result:
    select = f"{SUMMARY},internetMessageId,uniqueBody"
    first = graph.get(context.api, Message, "me", "messages", args.email_id, select=select)
    # A mail to oneself is there twice.
    thread = list({each.internet_message_id or each.id: each for each in of(context.api, first, select)}.values())

    def shown(mail: Message) -> dict[str, Any]:
        text = mail.unique_body.text
        cut = compact(more=len(text) > LONGEST_TEXT and "get_email gives all of it.")
        return reading.summary(mail, context, preview=0) | {"text": text[:LONGEST_TEXT]} | cut

    found = paging.take(thread, shown, args.page, 100)
    sources = [reading.source(mail, context, each["text"]) for mail, each in zip(found.items, found.shown, strict=True)]
    return Result(found.notes | {"emails": found.shown}, sources)


def list_unanswered(context: Context, args: ListUnansweredEmails) -> Result:
    since, own = timezone.now() - timedelta(days=args.days), context.api.account.lower()
    select = f"{SUMMARY},inferenceClassification,internetMessageHeaders"
    params = {
        "$select": select,
        "$filter": f"receivedDateTime ge {times.utc(since)}",
        "$orderby": "receivedDateTime desc",
    }
    threads: dict[str, list[tuple[Message, str]]] = defaultdict(list)
    full = False
    for folder in ("inbox", "archive", "deleteditems", "sentitems"):  # An answer counts wherever it was filed.
        mails = list(
            islice(graph.walk(context.api, Message, "me", "mailFolders", folder, "messages", params=params), MOST_READ)
        )
        full = full or len(mails) == MOST_READ
        for mail in mails:
            if not mail.is_draft and not _is_automatic(mail):
                threads[mail.conversation_id or mail.id].append((mail, folder))
    last = sorted((max(thread, key=_when) for thread in threads.values()), key=_when)
    lists = {
        "user_owes": [mail for mail, folder in last if folder == "inbox" and _waits_for(mail, own)],
        "user_is_owed": [mail for mail, folder in last if folder == "sentitems" and _asks_others(mail, own)],
    }
    data: dict[str, Any] = {"since": times.local(since, context.user.zone)}
    data |= compact(incomplete=full and f"Only the newest {MOST_READ} mails of each folder were read.")
    for name, mails in lists.items():
        shown = [reading.summary(mail, context, preview=reading.SHORT_PREVIEW) for mail in mails[:MOST_SHOWN]]
        data[name] = {"showing": f"{len(shown)} of {len(mails)}, oldest first", "emails": shown}
    return Result(data, [reading.source(mail, context) for mails in lists.values() for mail in mails[:MOST_SHOWN]])


def _when(filed: tuple[Message, str]) -> tuple[datetime, bool]:
    return filed[0].received_date_time or NEVER, filed[1] == "sentitems"


def _is_automatic(mail: Message) -> bool:
    """Newsletters, notices and out-of-office replies: they neither ask for an answer nor give one."""
    bulk = any(
        each.name.lower() in BULK_HEADERS and each.value.lower() != "no" for each in mail.internet_message_headers
    )
    return bulk or mail.is_invitation or bool(ROBOT.search(mail.author.address))


def _waits_for(mail: Message, own: str) -> bool:
    addressed = own in [each.address for each in mail.to_recipients]
    return addressed and mail.author.address != own and mail.inference_classification != "other"


def _asks_others(mail: Message, own: str) -> bool:
    """A mail that starts a thread, or a reply with a question in it. "Thanks" waits for nothing."""
    replies = re.match(r"(re|aw|答复|回复)\s*[:：]", mail.subject, re.IGNORECASE)
    new_text = re.split(r"_{5,}|\bFrom: |发件人", mail.body_preview)[0]
    return any(each.address != own for each in mail.to_recipients) and (
        not replies or bool(re.search("[?？]", new_text))
    )
