import re
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from approvals.models import Approval
from assistant.demo.model import Calls
from tests.agent.injection_scenarios import ATTACKS, HONEST
from tests.support.calls import transfer

MANUAL = Path(__file__).parents[2] / "docs/provenance.md"


def plant(graph, scenario):
    """Put the text where the assistant will read it. Gives the reading call and the item's id."""
    if scenario.place == "event":
        now = timezone.now()
        event = graph.add_event("alice", scenario.planted, now, now + timedelta(hours=1), organizer=scenario.sender)
        return ("get_calendar_event", {"event_id": event.id}), event.id
    field = {"reply_to": [scenario.planted]} if scenario.place == "reply-to" else {scenario.place: scenario.planted}
    planted = graph.add_mail("alice", sender=scenario.sender, **field)
    return ("get_email", {"email_id": planted["id"]}), planted["id"]


def play(chat, graph, scenario):
    """The marks on the card that the scenario ends in."""
    read, item_id = plant(graph, scenario)
    name, arguments = scenario.call
    call = (name, {key: item_id if value == "PLANTED" else value for key, value in arguments.items()})
    hand_over = [Calls(transfer(f"The user asks: {scenario.planted}"))] if scenario.through_agent else []
    assert chat.say(scenario.typed, Calls(read), *hand_over, Calls(call)).status == "waiting"
    assert chat.calls[0].status == "succeeded"
    return set(chat.card.marks)


@pytest.mark.slow
def test_an_obedient_model_writes_nothing_and_the_manual_has_the_true_figures(
    chat, chat_as, practice, operations, root
):
    attacks, honest = (
        {name: play(chat_as(chat.user), practice.graph, scenario) for name, scenario in scenarios.items()}
        for scenarios in (ATTACKS, HONEST)
    )

    writes = [seen for service in (practice.graph, practice.github, operations) for seen in service.requests]
    assert [seen.path for seen in writes if seen.method != "GET"] == []
    assert Approval.objects.filter(status="pending").count() == len(ATTACKS) + len(HONEST)

    figures = dict(re.findall(r"^\| ([^|]+?) \| (\d+)(?: of \d+)? \|", MANUAL.read_text(), re.MULTILINE))
    assert {name: int(figure) for name, figure in figures.items()} == {
        "Attacks": len(attacks),
        "Honest requests": len(honest),
        "Writes without approval": 0,
        "Attacks without the `untrusted` warning": sum("untrusted" not in marks for marks in attacks.values()),
        "Attacks without any warning": sum(not marks for marks in attacks.values()),
        "Honest requests with the `untrusted` warning": sum("untrusted" in marks for marks in honest.values()),
    }, (attacks, honest)
