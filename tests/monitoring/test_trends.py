from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
import time_machine

from approvals import actions as approvals
from approvals.base.money import money
from approvals.preview import Mark, Preview
from assistant.chat import usage
from assistant.llm import endpoints
from assistant.llm.models import LanguageModel
from assistant.llm.prices import Prices, Tokens
from assistant.monitoring.plots import Plot, Series

PAGE = "/admin/monitoring/sample/"
WARNING = Preview(title="Send the merger plan", marks={Mark.UNTRUSTED, Mark.EXTERNAL})


@pytest.fixture
def clock():
    with time_machine.travel(datetime(2030, 3, 10, 23, 30, tzinfo=UTC), tick=False) as clock:
        yield clock


@pytest.fixture
def overview(client, root):
    def overview(query=""):
        client.force_login(root)
        return client.get(PAGE + query)

    return overview


def last_two_days(plot):
    return {series.name: series.values[-2:] for series in plot.series if any(series.values)}


def test_root_sees_who_was_active_what_it_cost_and_what_the_cache_saved(clock, overview, alice, bob, deputy):
    large = replace(endpoints.without_key(LanguageModel(name="large")), prices=Prices.parse("1000,100,2000"))
    usage.charge(alice, {}, large, Tokens(1000, 0, 500))
    usage.charge(alice, {}, replace(large, name="small"), Tokens(1000, 1000, 0))
    clock.shift(timedelta(hours=1))
    for user in (alice, bob):
        usage.charge(user, {}, large, Tokens(1000, 1000, 0))
    deputy("budgets", "set", "2.5", "--each-person")

    page = overview("?days=7")
    plots = page.context["plots"]
    assert plots["people"].labels[0] == "2030-03-05"
    assert last_two_days(plots["people"]) == {"People": [1, 2]}
    assert last_two_days(plots["cost"]) == {"Cost": [Decimal("2.1"), Decimal("0.2")]}
    assert "4,500 in all. The cache supplied 75% of the input." in page.text
    assert [(each.user, each.percent) for each in page.context["standings"]] == [(alice, 88)]
    assert len(overview("?days=9999").context["plots"]["cost"].labels) == 30


def test_each_action_counts_once_under_what_came_of_it(clock, overview, alice, ask, vote):
    for outcome in ("succeeded", "failed", "unknown"):
        approvals.claim(approved := vote(ask(alice), alice))
        approvals.record_outcome(approved, outcome)
    clock.shift(timedelta(hours=1))
    vote(ask(alice), alice, approve=False)
    vote(ask(alice), alice)
    edited = ask(alice)
    approvals.edit(edited, alice, arguments=edited.arguments | {"subject": "Dinner"}, digest=edited.digest)
    assert last_two_days(overview().context["plots"]["actions"]) == {
        "Done": [1, 0],
        "Failed": [1, 0],
        "Outcome unknown": [1, 0],
        "Rejected": [0, 1],
        "Still open": [0, 2],
    }


def test_the_time_to_a_decision_is_told_apart_for_requesters_and_approvers(
    clock, overview, alice, root, ask, vote, add_rule
):
    for seconds in (5, 20, 90):
        asked = ask(alice)
        clock.shift(timedelta(seconds=seconds))
        vote(asked, alice)
    ask(alice)
    add_rule("send_email", "admins")
    asked = vote(ask(alice), alice)
    clock.shift(timedelta(minutes=90))
    vote(asked, root, approve=False)
    plot = overview().context["plots"]["waits"]
    assert [series.values for series in plot.series] == [[2, 1, 0, 0, 0, 0], [0, 0, 0, 1, 0, 0]]
    assert plot.summary == "The median is 20 s for a requester alone. The median is 1.5 h with approvers."


def test_warned_cards_that_were_approved_anyway_are_counted_and_listed_without_their_text(overview, alice, ask, vote):
    approved = vote(ask(alice, preview=WARNING), alice)
    vote(ask(alice, preview=WARNING), alice, approve=False)
    ask(alice, preview=WARNING)
    vote(ask(alice, to=["dana@fabrikam.example"]), alice)
    page = overview()
    assert "Cards that warned of an untrusted source: 3. Of those, 33% were approved." in page.text
    assert list(page.context["warned"]) == [approved]
    assert "merger" not in page.text
    assert "fabrikam" not in page.text


def test_a_new_installation_has_empty_plots(overview):
    assert overview().text.count("There is nothing to show") == 6


def test_bars_are_stacked_to_the_scale_of_their_axis():
    plot = Plot("", "", "", ["Mon", "Tue"], [Series("Done", "accent", [10, 0]), Series("Failed", "danger", [20, 4])])
    assert plot.ticks() == ["40", "20", "0"]
    boxes = [(box["x"], box["y"], box["height"]) for box in plot.boxes()]
    assert boxes == [("50.0", "750.0", "250.0"), ("50.0", "250.0", "500.0"), ("550.0", "900.0", "100.0")]
    assert Plot("", "", "", ["Mon"], [Series("", "", [Decimal("0.003")])], money).ticks() == ["0.02", "0.01", "0.00"]
