"""From an empty installation to 300 people, a move and a leaver, as the admin's pages and the exports tell it."""

import json

import pytest
from django.contrib.auth.models import Group

from approvals.models import Approval
from assistant.demo.model import Calls, Say
from assistant.identity.models import User
from assistant.llm.prices import Prices
from assistant.schedules import actions as schedules
from assistant.schedules.models import Schedule
from tests.support import provisioner
from tests.support.calls import mail


@pytest.mark.slow
def test_entra_provisions_300_moves_one_and_disables_one_in_the_middle_of_her_work(
    directory, practice, visit, connect, chat_as, root, deputy, settings
):
    def exported(*command):
        return [json.loads(line) for line in deputy(*command, "--format=jsonl").splitlines()]

    settings.DEPUTY_LLM_PRICE = Prices.parse("2,0.5,10")
    teams = provisioner.staff(practice.people)
    directory.provision(teams)
    assert [Group.objects.get(name=team).user_set.count() for team in teams] == [15] * 20
    deputy("policy", "add", "kind:sends_mail", "--decider", "manager")

    browsers = {name: visit() for name in ("bruno.abe", "chen.abe")}
    for name, browser in browsers.items():
        browser.sign_in("microsoft", name)
        connect(browser.person, "microsoft", account=name)
    bruno, chen = (chat_as(browser.person) for browser in browsers.values())
    assert User.objects.count() == 301

    bruno.say("Hello", Say("Hello."))
    directory.move(practice.people["bruno.abe"], teams, "Legal Paris")
    bruno.say("Mail ann@contoso.example", Calls(mail()))
    bruno.decide(bruno.card)
    bruno.decide(bruno.card, Say("Sent."), by=(new_manager := User.objects.get(email=teams["Legal Paris"][0].address)))

    chen.say("Mail ann@contoso.example", Calls(mail()))
    chen.decide(waiting := chen.card)
    schedules.create(chen.user, prompt="Summarise my mail", cron="0 8 * * *")
    directory.set_active(practice.people["chen.abe"], False)
    chen.work()

    assert (browsers["chen.abe"].person, chen.run.status, Schedule.objects.count()) == (None, "cancelled", 0)
    assert (Approval.objects.get(pk=waiting.pk).status, len(practice.graph.sent)) == ("cancelled", 1)
    actions = {row["requester"]: row for row in exported("audit", "actions")}
    assert {name: row["outcome"] for name, row in actions.items()} == {
        "bruno.abe": "succeeded",
        "chen.abe": "cancelled",
    }
    assert actions["bruno.abe"]["deciders"] == ["bruno.abe", new_manager.username]
    by_group = {row["group"]: row["people"] for row in exported("usage", "export", "--by", "group")}
    assert by_group == {"Sales Paris": 2, "Legal Paris": 1}

    admin = visit(root)
    assert "because the directory disabled them" in admin.get(f"/admin/identity/user/{chen.user.pk}/change/").text
    assert "Legal Paris" in admin.get("/admin/identity/user/", {"q": "bruno.abe"}).text
    log = admin.get("/admin/audit/entry/", {"person": "chen.abe"}).text
    assert [words for words in ("Schedule deleted", "Request cancelled", "offboarded") if words not in log] == []
    assert new_manager.username in admin.get("/admin/audit/action/").text
    assert admin.get("/admin/monitoring/sample/").status_code == 200
    deputy("audit", "verify")
