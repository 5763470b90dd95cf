"""The plain SQL that reads what a model request needs, held against what the ORM stores, on both databases."""

from contextlib import nullcontext

import pytest
from django.contrib.auth.models import Group

from approvals.models import Rule
from assistant import small_reads, sql
from assistant.abilities.memory.models import Memory
from assistant.integrations.huaweicloud.models import Agency
from assistant.integrations.mcp.models import Server
from assistant.llm import endpoints
from assistant.llm.models import Instructions, LanguageModel
from assistant.spending.models import Budget

pytestmark = pytest.mark.scaled


@pytest.fixture
def groups(alice, bob):
    hers, his = Group.objects.create(name="Sales"), Group.objects.create(name="Legal")
    alice.groups.add(hers)
    bob.groups.add(his)
    return hers, his


@pytest.mark.parametrize("together", [True, False])
def test_each_read_gives_what_is_the_persons_or_everyones(alice, bob, groups, connect, together):
    hers, his = groups
    connect(alice, "github")
    connect(bob, "microsoft")
    Instructions.objects.create(text="Be brief")
    memory = Memory.objects.create(user=alice, text="Hers")
    Memory.objects.create(user=bob, text="His")
    Agency.objects.create(group=his)
    servers = [Server.objects.create(name=f"s{group}", group=group) for group in (None, hers, his)]
    Server.objects.create(name="off", enabled=False)
    for group in (None, hers, his):
        Rule.objects.create(pattern=f"{group}", decider="deny", for_group=group)
        Budget.objects.create(scope="group" if group else "everyone", group=group, amount=1)
    Rule.objects.create(pattern="marked", decider="deny", mark="external")
    Rule.objects.create(pattern="asked", decider="admins")
    for person in (alice, bob):
        Budget.objects.create(scope="person", user=person, amount=1)

    with small_reads.together(alice) if together else nullcontext():
        first = {
            name: sorted(row[columns[0]] for row in small_reads.read(name, alice))
            for name, (columns, _) in sql.SMALL_READS.items()
        }
        assert small_reads.read("groups", bob) == [{"id": str(his.pk), "name": "Legal"}]
    assert first == {
        "groups": [str(hers.pk)],
        "connections": ["github"],
        "instructions": ["Be brief"],
        "memories": [str(memory.pk)],
        "agencies": [],
        "mcp_servers": sorted(str(server.pk) for server in servers[:2]),
        "denying_rules": ["None", "Sales"],
        "budgets": ["everyone", "group", "person"],
    }


def test_a_person_has_everyones_models_and_their_groups(alice, groups):
    for name, group in zip("cba", (None, *groups), strict=True):
        LanguageModel.objects.create(name=name, group=group, extra={"seed": 1})
    assert [(row.name, row.extra) for row in endpoints.listed(alice) if row.pk] == [
        (name, {"seed": 1}) for name in "bc"
    ]
