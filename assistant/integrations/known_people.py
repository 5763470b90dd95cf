"""The people whom a person knows: those in the directory, and those to whom they have written.

Contacts and other people's invitations do not count, as an outsider can put themselves there.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from django.utils.translation import gettext_noop

from assistant.identity import client, connections, retries
from assistant.identity.client import Api
from assistant.identity.errors import NeedsConnection, ServiceError
from assistant.identity.models import User
from assistant.integrations import graph
from assistant.integrations.graph import Recipient, Resource
from assistant.integrations.replies import parse
from assistant.tools import Person, ToolError

IN_DIRECTORY, WRITTEN_TO = gettext_noop("in the directory"), gettext_noop("written to before")
INVITED = gettext_noop("invited to your own meeting")
DIRECTORY_SCOPE, MAIL_SCOPE = "User.ReadBasic.All", "Mail.Read"
MOST = 25


class DirectoryEntry(Resource):
    display_name: str = ""
    mail: str = ""


class SentMail(Resource):
    to_recipients: list[Recipient] = []
    cc_recipients: list[Recipient] = []


def in_directory(api: Api, words: str) -> list[Person]:
    # Only what the basic scope gives: a job title needs User.Read.All, which lets an app read everyone's whole profile.
    search = " OR ".join(f'"{field}:{graph.searchable(words)}"' for field in ("displayName", "mail"))
    params = {"$search": search, "$select": "displayName,mail", "$top": MOST}
    listing = parse(
        graph.Listing, api.get("users", params=params, headers={"ConsistencyLevel": "eventual"}), graph.SERVICE
    )
    entries = (parse(DirectoryEntry, each, graph.SERVICE) for each in listing.value)
    return [Person(each.mail.lower(), each.display_name[:100], IN_DIRECTORY) for each in entries if each.mail]


def written_to(api: Api, words: str) -> Iterator[Person]:
    wanted = words.casefold().split()
    search = f'"participants:{graph.searchable(max(wanted, key=len))}"'
    params = {"$search": search, "$select": "toRecipients,ccRecipients"}
    for mail in islice(
        graph.walk(api, SentMail, "me", "mailFolders", "sentitems", "messages", params=params, top=MOST), MOST
    ):
        for each in (*mail.to_recipients, *mail.cc_recipients):
            if each.address and all(word in str(each).casefold() for word in wanted):
                yield each.person(WRITTEN_TO)


def look_up(user: User, address: str) -> Person | None:
    """As far as the person's connection already allows. Whoever cannot be looked up is not known."""
    for scope, find in ((DIRECTORY_SCOPE, in_directory), (MAIL_SCOPE, written_to)):
        if connections.covers(user, "microsoft", [scope]):
            with suppress(ServiceError, ToolError, NeedsConnection), retries.without_waiting():
                found = find(client.signed_in(user, "microsoft", [scope]), address)
                if person := next((each for each in found if each.address == address), None):
                    return person
    return None
