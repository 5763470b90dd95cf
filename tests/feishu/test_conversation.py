import pytest

from approvals import actions as approvals
from approvals.models import Approval
from assistant.abilities.memory import actions as memories
from assistant.agent import actions
from assistant.chat.models import Conversation, Run
from assistant.demo.model import Calls, Fail, Say
from assistant.feishu import inbox

MAIL = ("send_email", {"to": ["eve@fabrikam.example"], "subject": "Plans", "body": "The secret plans"})


def approve(user):
    approval = Approval.objects.get(status="pending")
    approvals.decide(approval, user, approve=True, digest=approval.digest, via="page")


def test_an_approval_arrives_as_a_card_that_links_to_deputy_and_the_answer_follows(bot, alice, connect, practice):
    connect(alice, "microsoft")
    before, card = bot.say("Mail the plans", Calls(MAIL, text="Here is a draft."))
    assert before == "Here is a draft."
    assert card.startswith("Approval needed")
    assert ("eve@fabrikam.example" in card, "⚠" in card, "secret plans" in card) == (True, True, False)
    link = Approval.objects.get().link
    assert bot.url == link

    assert "Typing does not approve anything" in bot.say("yes")[0]
    assert (bot.url, practice.graph.sent) == (link, [])
    approve(alice)
    assert bot.work(Say("Sent.")) == ["Sent."]
    assert (len(practice.graph.sent), bot.sweep()) == (1, [])


def test_cards_and_errors_come_in_her_language(bot, alice, connect):
    connect(alice, "microsoft")
    alice.language = "zh-hans"
    alice.save()
    assert "模型服务器拒绝了" in bot.say("你好", Fail(401))[0]
    [card] = bot.say("把计划发出去", Calls(MAIL))
    assert card.startswith("待审批：发送邮件")
    assert "Plans" in card


def test_calls_that_need_an_account_share_one_card_and_go_on_once_it_is_connected(bot, alice, connect, settings):
    [card] = bot.say("My mail?", Calls(("list_emails", {}), ("search_emails", {"query": "plans"})))
    assert card.startswith("Connect Microsoft")
    assert bot.url.startswith(settings.DEPUTY_BASE_URL)
    assert not any(part in bot.url for part in ("alice", "ou_", str(Conversation.objects.get().pk)))
    connect(alice, "microsoft")
    assert bot.work(Say("Three are unread.")) == ["Three are unread."]


def test_a_card_that_is_asked_again_arrives_again(bot, alice):
    memory = memories.remember(alice, "Tea")
    assert "Tea" in bot.say("Forget tea")[0]
    memories.edit(memory, "Coffee")
    approve(alice)
    [again] = bot.work()
    assert "Asked again" in again
    assert ("Coffee" in again, bot.url) == (True, Approval.objects.get(status="pending").link)


def test_an_outcome_that_comes_after_alice_has_moved_on_still_reaches_her(bot, alice, root, deputy):
    deputy("policy", "add", "remember", "--decider", "admins")
    bot.say("Remember that I like tea")
    approve(alice)
    assert "Waiting for" in bot.work()[0]
    assert bot.say("Hello", Say("Hi.")) == ["Hi."]
    bot.say("/new")
    approve(root)
    assert bot.work(Say("It is remembered now.")) == ["It is remembered now."]


def test_a_sub_agents_card_arrives_but_not_its_words(bot, root):
    transfer = Calls(("transfer_to_agent", {"agent": "operations", "task": "Ask"}))
    [card] = bot.say("Go", transfer, Calls(("request_approval", {"description": "Restart"}), text="For my parent"))
    assert card.startswith("Approval needed")


def test_messages_share_a_conversation_until_alice_starts_a_new_one_or_deletes_it(bot):
    bot.say("One", Say("1"))
    bot.say("Two", Say("2"))
    assert Conversation.objects.count() == 1
    assert "new conversation" in bot.say("/NEW")[0]
    bot.say("Three", Say("3"))
    actions.delete_conversation(Conversation.objects.get(title="Three"))
    assert bot.say("Four", Say("4")) == ["4"]
    assert sorted(Conversation.objects.values_list("title", flat=True)) == ["Four", "One"]


def test_a_second_message_is_told_that_the_first_is_still_being_answered(bot):
    bot.post("One")
    busy, answer = bot.say("Two", Say("1"))
    assert ("still working" in busy, answer, Run.objects.count()) == (True, "1", 1)


def test_stop_cancels_the_waiting_card(bot):
    assert bot.say("/stop") == ["There is nothing to stop."]
    bot.say("Remember that I like tea")
    assert bot.say("/stop") == ["Stopped."]
    assert Approval.objects.get().status == Run.objects.get().status == "cancelled"


def test_a_failure_and_a_refusal_are_told_with_their_cause(bot, settings):
    [failure] = bot.say("Hello", Fail(401))
    assert Run.objects.get().error in failure
    assert "at most 100,000 characters" in bot.say("x" * 100_001)[0]


def test_what_alice_asks_on_the_web_is_not_repeated_in_feishu(bot, alice):
    bot.say("Hello", Say("Hi."))
    actions.send_message(alice, "Remember that I like tea", Conversation.objects.get())
    assert bot.work() == []
    approve(alice)
    assert bot.work() + bot.sweep() == []
    assert Run.objects.filter(status="completed").count() == 2


def test_a_message_that_breaks_its_handler_does_not_block_the_next(bot, monkeypatch):
    monkeypatch.setitem(inbox.COMMANDS, "/help", lambda link: 1 / 0)
    bot.post("/help")
    broken, answer = bot.say("Hello", Say("Hi."))
    assert ("was not taken" in broken, answer) == (True, "Hi.")


@pytest.fixture
def with_the_admins(bot, alice, root, deputy):
    """A request that Alice made in Feishu and confirmed."""
    deputy("policy", "add", "remember", "--decider", "admins")
    bot.say("Remember that I like tea")
    approve(alice)
    bot.work()
    return Approval.objects.get()


@pytest.mark.parametrize("between", ["Hello", "/new"])
def test_stop_reaches_what_an_earlier_message_left_to_go_on(bot, with_the_admins, between):
    bot.say(between, Say("Hi."))
    assert bot.say("/stop") == ["Stopped."]
    assert Approval.objects.get().status == "cancelled"


def test_stop_ends_the_current_answer_first_and_lists_what_is_left(bot, with_the_admins):
    bot.say("/new")
    bot.say("My mail?", Calls(("list_emails", {})))
    [reply] = bot.say("/stop")
    assert reply.startswith("Stopped. This is still outstanding")
    assert (bot.url.endswith("/outstanding/"), Approval.objects.get().status) == (True, "pending")
    assert bot.say("/stop") == ["Stopped."]


def test_stop_lists_what_was_asked_on_the_web_and_leaves_it(bot, alice, ask):
    ask(alice)
    assert "Send a mail" in bot.say("/stop")[0]
    assert Approval.objects.get().status == "pending"


def test_stop_aborts_a_coding_task_that_alice_has_moved_on_from(bot, alice, submit):
    bot.say("Write a test", Calls(("start_coding_task", {"instructions": "Write a test"})))
    approve(alice)
    bot.work()
    bot.say("Hello", Say("Hi."))
    assert bot.say("/stop") == ["Stopped."]
    assert alice.coding_tasks.get().status == "aborted"


def test_the_bot_says_that_a_message_has_cancelled_the_waiting_card(bot, alice, connect):
    connect(alice, "microsoft")
    bot.say("Mail the plans", Calls(MAIL))
    told, answer = bot.say("ok thanks", Say("You are welcome."))
    assert ("this is cancelled" in told, "Send a mail" in told, answer) == (True, True, "You are welcome.")
    assert bot.say("Bye", Say("Bye.")) == ["Bye."]


def test_an_answer_that_rests_on_no_action_says_so(bot, alice):
    assert bot.say("Archive the newsletter", Say("It is archived.")) == ["It is archived."]
    assert bot.notes == ["Nothing was read. Nothing was changed."]
    bot.say("Remember that I like tea")
    approve(alice)
    assert (bot.work(Say("Remembered.")), bot.notes) == (["Remembered."], [])
