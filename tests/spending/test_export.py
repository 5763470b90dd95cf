import csv
import io
import json
from datetime import UTC, datetime

import pytest
import time_machine
from django.contrib.auth.models import Group
from django.core.management import CommandError

from approvals.audit.models import Entry
from assistant.chat import status, usage
from assistant.demo.model import Say
from assistant.llm.prices import Prices


@pytest.fixture
def exported(deputy):
    return lambda *more: [json.loads(line) for line in deputy("usage", "export", "--format=jsonl", *more).splitlines()]


def test_the_export_agrees_with_what_alices_run_reports(chat, settings, exported):
    settings.DEPUTY_LLM_PRICE = Prices.parse("2,0.5,10")
    used = status.describe(chat.say("Hello", Say("Hi")))["usage"]
    assert used["cached_tokens"]
    assert used["cost"]
    tokens = used["prompt_tokens"] + used["completion_tokens"]
    assert exported() == [{"person": "alice", "name": "Alice", "email": chat.user.email, "tokens": tokens, **used}]


def test_the_export_tells_of_a_move_a_renamed_group_and_a_deleted_one(alice, bob, mallory, sales, use, exported):
    def costs(by):
        return [(row[by], row.get("people"), row["cost"]) for row in exported("--by", by)]

    use(alice, 4)
    use(bob, 3, model="small")
    alice.groups.set([Group.objects.create(name="Support"), Group.objects.create(name="Pilots")])
    use(alice, 2)
    usage.spend(mallory.pk, 100)
    Group.objects.filter(name="Sales").update(name="Revenue")
    Group.objects.filter(name="Pilots").delete()
    assert costs("person") == [("alice", None, 6), ("bob", None, 3), ("mallory", None, 0)]
    assert costs("group") == [("Revenue", 2, 7), ("Pilots", 1, 2), ("Support", 1, 2), ("", 1, 0)]
    assert costs("model") == [("large", 1, 6), ("small", 1, 3), ("", 1, 0)]


@pytest.mark.parametrize(
    ("span", "cost"),
    [
        (["--since", "2030-01-02"], 6),
        (["--until", "2030-01-02"], 3),
        (["--since", "2030-01-02T00:00:00Z", "--until", "2030-01-03T00:00:00Z"], 2),
        (["--since", "2030-01-02T23:00:00-05:00"], 4),
    ],
)
def test_a_span_is_given_in_days_or_times(alice, use, exported, span, cost):
    for day, spent in ((1, 1), (2, 2), (3, 4)):
        with time_machine.travel(datetime(2030, 1, day, 12, tzinfo=UTC)):
            use(alice, spent)
    assert [row["cost"] for row in exported(*span)] == [cost]


@pytest.mark.parametrize(
    ("span", "complaint"),
    [(["--since", "Tuesday"], "--since: Give a day"), (["--since", "2030-02-01", "--until", "2030-01-01"], "before")],
)
def test_a_bad_span_is_named(exported, span, complaint):
    with pytest.raises(CommandError, match=complaint):
        exported(*span)


def test_a_groups_name_stays_text_on_the_page_and_in_the_csv(client, root, alice, use):
    alice.groups.create(name="=1+1 <b>")
    use(alice, "0.001")
    client.force_login(root)
    assert "=1+1 &lt;b&gt;" in client.get("/admin/chat/usage/?by=group").text
    assert "Give a day" in client.get("/admin/chat/usage/export.csv?since=soon").text
    text = b"".join(client.get("/admin/chat/usage/export.csv?by=group").streaming_content).decode("utf-8-sig")
    [row] = csv.DictReader(io.StringIO(text))
    assert (row["group"], row["tokens"], row["cost"]) == ("'=1+1 <b>", "1", "0.00100000")
    assert Entry.objects.get(event="usage.exported").actor_name == "root"
