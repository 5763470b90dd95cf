import socket
from datetime import UTC, datetime
from decimal import Decimal

import pytest
import time_machine
from django.contrib.auth.models import Group
from django.core.management import CommandError
from django.db.models import F
from django.utils import translation

from approvals.audit.models import Entry
from approvals.base.errors import TooMany
from approvals.base.money import money
from assistant.agent import actions
from assistant.chat import runs, status
from assistant.chat.models import Kind
from assistant.chat.transcript import changing
from assistant.demo.model import Calls, Say
from assistant.llm.prices import Prices
from assistant.spending import alerts, budgets
from assistant.spending.models import AlertMail, Budget

PAGE = "/admin/spending/budget/"


def stop(user):
    return budgets.refusal(user, budgets.of(user))


def warned(run):
    return [note["code"] for note in status.describe(run)["notes"] if note["warns"]]


def test_alice_is_warned_once_at_80_percent_and_stopped_at_100_until_root_raises_it(chat, alice, deputy, use):
    deputy("budgets", "set", "10", "--each-person")
    use(alice, "7.999")
    assert warned(chat.say("One", Say("Fine."))) == []
    use(alice, "0.001")
    assert warned(chat.say("Two", Say("Fine."))) == ["budget_low"]
    assert warned(chat.say("Three", Say("Fine."))) == []
    use(alice, 2)
    run = chat.say("Four")
    assert (run.status, len(chat.requests)) == ("failed", 3)
    assert run.error.startswith(
        f"You have used your monthly budget of 10.00. It starts again on {budgets.next_month()}"
    )
    with translation.override("zh-hans"):
        assert "预算" in run.items.get(kind=Kind.ERROR).error

    deputy("budgets", "set", "20", "--person", "alice")
    actions.retry(run)
    assert chat.work(Say("Back again.")).status == "completed"


def test_the_answer_that_crosses_80_percent_carries_the_warning(chat, alice, sales, deputy, use, settings):
    settings.DEPUTY_LLM_PRICE = Prices.parse("2,2,2")
    deputy("budgets", "set", "10", "--group", "sales")
    use(alice, "7.999")
    assert warned(chat.say("word " * 1000, Say("Fine."))) == ["shared_budget_low"]


def test_a_run_is_stopped_between_two_steps(chat, deputy, settings):
    settings.DEPUTY_LLM_PRICE = Prices.parse("1000,1000,1000")
    deputy("budgets", "set", "0.01", "--person", "alice")
    run = chat.say("Mail?", Calls(("list_emails", {})))
    assert (run.status, chat.calls[0].status, len(chat.requests)) == ("failed", "succeeded", 1)
    assert "monthly budget of 0.01" in run.error


def test_a_run_that_no_message_started_is_stopped_too(chat, alice, deputy):
    chat.say("Hello", Say("Hi"))
    deputy("budgets", "set", "0", "--everyone")
    with changing(chat.conversation.pk) as transcript:
        runs.start(transcript, alice.pk)
    assert chat.work().error == "The organisation has used its monthly budget of 0.00. An admin can raise it."
    assert len(chat.requests) == 1


def test_no_coding_task_starts_on_a_budget_that_is_used_up(alice, bob, sales, submit, deputy, use):
    deputy("budgets", "set", "5", "--group", "Sales")
    use(bob, 5)
    with pytest.raises(TooMany, match=r"The group Sales has used its monthly budget of 5\.00"):
        submit(alice)


def test_a_group_is_stopped_together_and_nobody_else_is(alice, bob, mallory, sales, deputy, use):
    deputy("budgets", "set", "1", "--group", "Sales")
    use(mallory, 50)
    for _ in range(9):
        use(alice, "0.1")
    assert stop(bob) == ""
    use(bob, "0.1", model="small")
    assert [bool(stop(user)) for user in (alice, bob, mallory)] == [True, True, False]


def test_what_alice_spent_stays_with_the_team_that_she_left(alice, bob, sales, deputy, use):
    support = Group.objects.create(name="Support")
    deputy("budgets", "set", "5", "--group", "Sales")
    deputy("budgets", "set", "5", "--group", "Support")
    use(alice, 5)
    alice.groups.set([support])
    use(alice, 1)
    assert (stop(alice), "Sales" in stop(bob)) == ("", True)
    assert [(each.name, each.spent) for each in budgets.of_everyone()] == [
        ("Sales together", 5),
        ("Support together", 1),
    ]


def test_her_own_budget_beats_her_groups_highest_which_beats_everyones(alice, mallory, sales, deputy, use):
    def amounts():
        listed = {each.user: each.budget.amount for each in budgets.of_everyone()}
        assert listed == {user: budgets.of(user)[0].budget.amount for user in (alice, mallory)}
        return listed[alice], listed[mallory]

    use(alice, 1)
    use(mallory, 1)
    alice.groups.create(name="Developers")
    deputy("budgets", "set", "50", "--each-person")
    deputy("budgets", "set", "30", "--each-member", "Developers")
    deputy("budgets", "set", "20", "--each-member", "Sales")
    assert amounts() == (30, 50)
    deputy("budgets", "set", "5", "--person", "alice")
    assert amounts() == (5, 50)
    deputy("budgets", "remove", "--person", "alice")
    assert amounts() == (30, 50)
    assert '"spent": 1.0' in deputy("budgets", "list", "--json")


def test_a_budget_starts_again_with_the_month(alice, sales, deputy, use):
    for scope in (["--each-person"], ["--group", "Sales"], ["--everyone"]):
        deputy("budgets", "set", "5", *scope)
    with time_machine.travel(datetime(2030, 12, 31, 23, 59, tzinfo=UTC), tick=False):
        use(alice, 5)
        assert "2031-01-01" in stop(alice)
    with time_machine.travel(datetime(2031, 1, 1, tzinfo=UTC), tick=False):
        assert [each.spent for each in budgets.of(alice)] == [0, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["set", "-1", "--everyone"], "greater than or equal to 0"),
        (["set", "lots", "--everyone"], "must be a decimal number"),
        (["set", "NaN", "--everyone"], "must be a decimal number"),
        (["set", "1e30", "--everyone"], "no more than 12 digits"),
        (["set", "5", "--group", "Nobody"], "no group named 'Nobody'"),
        (["set", "5", "--person", ""], "no user named ''"),
        (["set", "5"], "is required"),
        (["remove", "--everyone"], "no such budget"),
    ],
)
def test_a_mistake_in_the_command_is_named(deputy, arguments, complaint):
    with pytest.raises(CommandError, match=complaint):
        deputy("budgets", *arguments)
    assert not Budget.objects.exists()


def test_root_sets_a_budget_on_the_page_and_alice_sees_where_she_stands(client, root, alice, sales, use, practice):
    client.force_login(root)
    assert "Choose a group." in client.post(f"{PAGE}add/", {"scope": "group", "amount": "10"}).text
    form = {"scope": "group", "group": sales.pk, "amount": "10"}
    assert client.post(f"{PAGE}add/", form).status_code == 302
    assert "such a budget already" in client.post(f"{PAGE}add/", form).text
    entry = Entry.objects.get(event="budget.set")
    assert (entry.actor_name, entry.data["group"], entry.data["amount"]) == ("root", "Sales", "10.00")
    use(alice, "8.5")
    page = client.get(PAGE).text
    assert all(text in page for text in ("8.50 of 10.00", "Running out", "counts against no budget: default"))

    client.force_login(alice)
    assert "8.50 of 10.00" in client.get("/account/").text
    client.force_login(root)
    client.post(f"{PAGE}{Budget.objects.get().pk}/delete/", {"post": "yes"})
    assert (Budget.objects.count(), Entry.objects.filter(event="budget.removed").count()) == (0, 1)


@pytest.mark.parametrize("page", [PAGE, f"{PAGE}add/", "/admin/chat/usage/", "/admin/chat/usage/export.csv"])
def test_only_admins_see_budgets_and_usage(client, alice, auditor, page):
    for user, answer in ((alice, 302), (auditor, 403)):
        client.force_login(user)
        assert client.get(page).status_code == answer


def test_each_alert_is_mailed_once_to_those_who_can_act_on_it(alice, root, sales, deputy, use, settings, mailoutbox):
    def sweep():
        mailoutbox.clear()
        alerts.find()
        alerts.send()
        return sorted((mail.to[0].partition("@")[0], mail.subject.partition(" is ")[2]) for mail in mailoutbox)

    settings.DEPUTY_SMTP_HOST = "127.0.0.1"
    deputy("budgets", "set", "10", "--each-person")
    deputy("budgets", "set", "12", "--group", "Sales")
    use(alice, 7)
    assert sweep() == []
    use(alice, 1)
    assert (sweep(), sweep()) == ([("alice", "running out: Alice")], [])
    use(alice, 2)
    assert sweep() == [("alice", "used up: Alice"), ("root", "running out: Sales together"), ("root", "used up: Alice")]
    events = Entry.objects.filter(event__in=["budget.low", "budget.used_up"]).order_by("seq")
    assert [(entry.event, entry.subject_name) for entry in events] == [
        ("budget.low", "alice"),
        ("budget.used_up", "alice"),
        ("budget.low", ""),
    ]


def test_an_alert_waits_for_a_mail_server_that_is_away(alice, deputy, use, settings, mailoutbox):
    working, settings.DEPUTY_SMTP_HOST = settings.EMAIL_BACKEND, "127.0.0.1"
    settings.EMAIL_BACKEND, settings.EMAIL_HOST = "django.core.mail.backends.smtp.EmailBackend", "127.0.0.1"
    deputy("budgets", "set", "10", "--each-person")
    use(alice, 8)
    alerts.find()
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        settings.EMAIL_PORT = not_listening.getsockname()[1]
        alerts.send()
    settings.EMAIL_BACKEND = working
    AlertMail.objects.update(due_at=F("due_at") - alerts.RETRY)
    alerts.send()
    assert ([mail.to for mail in mailoutbox], AlertMail.objects.count()) == ([[alice.email]], 0)


def test_a_cost_too_small_to_show_is_not_shown_as_nothing():
    assert [money(Decimal(cost)) for cost in ("0", "0.0016", "1234.5")] == ["0.00", "<0.01", "1,234.50"]


@pytest.mark.parametrize(("currency", "shown"), [("$", ["<$0.01", "$2.00"]), ("CNY", ["<CNY\xa00.01", "CNY\xa02.00"])])
def test_amounts_name_the_currency(settings, currency, shown):
    settings.DEPUTY_CURRENCY = currency
    assert [money(Decimal(cost)) for cost in ("0.001", "2")] == shown
