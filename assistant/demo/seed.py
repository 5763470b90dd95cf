"""What the demo's database starts with. This runs at every start, so each step must be safe to repeat."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo
from pathlib import Path

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.models import Group
from django.utils import timezone

from approvals.audit import actions as audit
from approvals.models import Approval
from assistant.abilities.operations.actions import save_operation
from assistant.abilities.operations.models import Operation
from assistant.demo.mcp import Tracker, Wiki
from assistant.demo.practice import Practice
from assistant.identity import actions, connections
from assistant.identity.models import Connection, User
from assistant.integrations.huaweicloud import actions as cloud_actions
from assistant.integrations.huaweicloud.models import Agency
from assistant.integrations.huaweicloud.signer import Key
from assistant.integrations.mcp import actions as mcp_actions
from assistant.integrations.mcp.models import OAUTH, Server
from assistant.llm import actions as llm_actions
from assistant.llm.models import LanguageModel
from assistant.llm.prices import Prices
from assistant.prompts.models import SavedPrompt
from assistant.schedules import actions as schedules
from assistant.schedules import today
from assistant.schedules.models import Schedule


@contextmanager
def resumed_practice(file: Path, zone: tzinfo) -> Iterator[Practice]:
    """The practice services on the ports that `file` remembers. Their mails keep their dates while a request waits."""
    last = json.loads(file.read_text()) if file.exists() else {}
    waiting = last and Approval.objects.open().exclude(call__run__firing__schedule__is_today=True).exists()
    filled_at = datetime.fromisoformat(last["filled_at"]) if waiting else timezone.now()
    with Practice(for_people=True, zone=zone, ports=last.get("ports"), filled_at=filled_at) as practice:
        file.write_text(json.dumps({"ports": practice.ports, "filled_at": filled_at.isoformat()}))
        yield practice


def seed(practice: Practice) -> None:
    _add_people(practice)
    add_operations(practice)
    if not Agency.objects.exists():
        add_agency(practice, User.objects.filter(username__in=["alice", "root", "ada"]))
    register_wiki(practice.wiki)
    _add_second_model(practice)
    practice.feishu.deputy = settings.DEPUTY_ADDRESS_FILE.read_text  # The server writes it when it has started.
    # The practice services start afresh, and know none of the last run's tokens.
    Connection.objects.all().delete()


def prepare_today(practice: Practice, username: str = "alice") -> None:
    """Her Today is due at once, and has all the kinds of thing that the page shows."""
    user = User.objects.get(username=username)
    if not user.is_active:
        return
    # As the tokens have expired, it is the server that asks whose they are. Only it knows where the services listen.
    connections.import_tokens(
        user, today.PROVIDER, practice.entra.issue(username, " ".join(today.SCOPES), expires_in=0)
    )
    connections.import_tokens(user, "github", practice.github.issue(username, expires_in=0))
    if not Schedule.objects.filter(user=user, is_today=True).exists():
        schedules.store(Schedule(user=user, is_today=True, cron="30 7 * * *"))
    Schedule.objects.filter(user=user, is_today=True).exclude(next_at=None).update(next_at=timezone.now())
    if not SavedPrompt.objects.exists():
        SavedPrompt.objects.create(title="Weekly report", text="Write my weekly report")


@audit.atomic()
def _add_people(practice: Practice) -> None:
    for person in practice.people.values():
        if not person.insider or User.objects.filter(username=person.name).exists():
            continue
        user = actions.add_user(
            person.name, name=person.full_name, email=person.address, admin=person.admin, timezone=str(practice.zone)
        )
        SocialAccount.objects.create(user=user, provider="microsoft", uid=f"{person.tid}:{person.oid}")
        SocialAccount.objects.create(user=user, provider="github", uid=str(person.github_id))


def _add_second_model(practice: Practice) -> None:
    """The scripted one again, in the other API and with prices, so that there is a model to switch to."""
    row = LanguageModel.objects.filter(name="scripted").first() or LanguageModel(name="scripted")
    row.url, row.model, row.api = f"{practice.model.url}/v1", practice.model.name, "responses"
    row.input_price, row.cached_price, row.output_price = Prices.parse("2,0.2,8")
    llm_actions.save_model(row, practice.model.key, by=None)


def add_operations(practice: Practice) -> None:
    for name, description, parameter, destructive in (
        ("restart server", "Restarts the application server. It is away for about a minute.", "server", False),
        ("delete database", "Drops a database and its backups. This cannot be undone.", "database", True),
    ):
        operation = Operation.objects.filter(name=name).first() or Operation(
            name=name, description=description, destructive=destructive, envelope="extra_vars"
        )
        operation.url = f"{practice.jobs.url}/api/v2/job_templates/{name.replace(' ', '-')}/launch/"
        save_operation(operation, practice.jobs.secret)
        operation.parameters.get_or_create(name=parameter, defaults={"choices": "staging, production"})


def add_agency(practice: Practice, readers: Iterable[User]) -> Agency:
    cloud, (group, _) = practice.huaweicloud, Group.objects.get_or_create(name="Cloud readers")
    group.user_set.add(*readers)
    agency = Agency(urn=cloud.agency_urn, region=cloud.region, group=group)
    cloud_actions.configure(agency, Key(cloud.access_key, cloud.secret_key), by=None)
    return agency


def register_wiki(wiki: Wiki) -> Server:
    """Its secret is new at every start, and its port may be."""
    server = Server.objects.filter(name="wiki").first() or Server(name="wiki")
    server.url = wiki.url + wiki.path
    mcp_actions.save_server(server, wiki.secret)
    mcp_actions.refresh(server)
    for tool in server.tools.filter(name__in=["search_pages", "read_page"]):
        mcp_actions.mark(tool, tool.digest, read_only=True)
    return server


def register_tracker(tracker: Tracker, username: str = "root") -> Server:
    """The admin's connection reads its tools. Everyone else connects from a card."""
    admin = User.objects.get(username=username)
    server = Server.objects.filter(name="tracker").first() or Server(name="tracker", provider=OAUTH)
    server.url = tracker.url + tracker.path
    mcp_actions.save_server(server)
    mcp_actions.discover(server, by=None)
    if admin.is_active:
        connections.import_tokens(admin, server.connects_to, tracker.issue(username))
        mcp_actions.refresh(server, by=admin)
    for tool in server.tools.filter(name="list_tickets"):
        mcp_actions.mark(tool, tool.digest, read_only=True)
    server.refresh_from_db()
    return server
