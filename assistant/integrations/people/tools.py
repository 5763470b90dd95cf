from django.utils.translation import gettext_noop
from pydantic import Field

from assistant.identity import connections
from assistant.integrations import known_people, organisation
from assistant.integrations.arguments import Words
from assistant.integrations.replies import compact
from assistant.tools import Args, Context, Person, ReadTool, Result, Source, Tool

SEVERAL = "Several people match. Unless the user's words tell which, ask them."
NOBODY = "Nobody matches. Ask the user for the address."


class FindPeople(Args):
    """Find a person's mail address by name."""

    query: Words = Field(max_length=200)


def find_people(context: Context, args: FindPeople) -> Result:
    found = known_people.in_directory(context.api, args.query)
    if connections.covers(context.user, "microsoft", [known_people.MAIL_SCOPE]):
        found += known_people.written_to(context.api, args.query)
    people: dict[str, Person] = {}
    for person in found:
        people.setdefault(person.address, person)
    shown = [
        {"name": each.name, "address": each.address, "known": each.known}
        | compact(outside=organisation.is_outside(each.address, context.api.account))
        for each in people.values()
    ]
    note = SEVERAL if len(people) > 1 else "" if people else NOBODY
    source = Source(gettext_noop("the people found for %(name)s"), args.query, "", people=list(people.values()))
    return Result(compact(note=note) | {"people": shown}, [source])


TOOLS: list[Tool] = [
    ReadTool(
        name="find_people",
        label=gettext_noop("Find a person"),
        provider="microsoft",
        scopes={known_people.DIRECTORY_SCOPE},
        args=FindPeople,
        run=find_people,
    )
]
