import json
import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import translation

from approvals import actions as approvals
from approvals.audit.models import Entry
from approvals.card.drawing import draw
from approvals.preview import Fact, Preview
from assistant.agent.prompt import offer
from assistant.chat.models import Conversation, Kind
from assistant.demo.model import Calls, Fail
from assistant.demo.model.rules import chinese
from assistant.identity import keys

CHINESE, ENGLISH = "zh-CN,zh;q=0.9,en;q=0.8", "en-GB,en;q=0.9"


def browser(accepted, user=None):
    client = Client(headers={"Accept-Language": accepted})
    if user:
        client.force_login(user)
    return client


def language_of(client, path="/"):
    return client.get(path).text.partition('<html lang="')[2].partition('"')[0]


@pytest.mark.parametrize(
    ("accepted", "language"), [(CHINESE, "zh-hans"), ("fr,zh-TW;q=0.5", "zh-hans"), ("fr", "en"), (";;q=x", "en")]
)
def test_pages_follow_the_browser_and_the_language_is_remembered(alice, accepted, language):
    assert language_of(browser(accepted), "/sign-in/") == language
    assert language_of(browser(accepted, alice)) == language
    alice.refresh_from_db()
    assert (alice.language, alice.chosen_language) == (language, "")


def test_her_choice_follows_her_to_another_browser_until_she_takes_it_back(alice):
    here, there = browser(ENGLISH, alice), browser(ENGLISH, alice)
    assert "已保存。" in here.post("/account/", {"timezone": "UTC", "language": "zh-hans"}, follow=True).text
    assert language_of(there) == "zh-hans"
    refusal = there.post("/invocations", {"message": " "}, "application/json").json()
    assert refusal["detail"] == "消息不能为空。"
    assert here.post("/account/", {"timezone": "UTC", "language": "xx"}).status_code == 422
    here.post("/account/", {"timezone": "UTC", "language": ""})
    assert language_of(there) == "en"
    assert not there.cookies["language"].value


def test_a_choice_on_the_sign_in_page_becomes_hers_and_not_the_next_persons(alice, bob):
    client = browser(ENGLISH)
    assert client.post("/language/", {"language": "xx"}).status_code == 400
    assert client.post("/language/", {"language": "zh-hans", "next": "//x.example/"})["Location"] == "/sign-in/"
    assert language_of(client, "/sign-in/") == "zh-hans"
    client.force_login(alice)
    assert language_of(client) == "zh-hans"
    client.post("/sign-out/")
    client.force_login(bob)
    assert language_of(client) == "en"
    assert language_of(browser(ENGLISH, alice)) == "zh-hans"


def test_a_program_changes_nobodys_language_and_pays_no_query_for_its_own(alice):
    bearer = {"Authorization": f"Bearer {keys.create(alice, ['chat'])[1]}"}
    with CaptureQueriesContext(connection) as queries:
        assert browser(CHINESE).get("/ping").status_code == 200
    assert len(queries) == 0
    assert browser(CHINESE).get("/api/conversations", headers=bearer).status_code == 200
    alice.refresh_from_db()
    assert alice.language == ""


def test_each_reader_gets_the_same_card_in_their_own_language(alice, root, auditor, ask, vote, add_rule):
    add_rule("send_email", "admins")
    with translation.override("zh-hans"):
        approval = ask(alice, subject="Approve", body="Send a mail")
        vote(approval, alice)
    assert "Send a mail</h2>" in browser(ENGLISH, root).get(approval.get_absolute_url()).text
    hers = browser(CHINESE, alice).get(approval.get_absolute_url()).text
    assert all(part in hers for part in ["发送邮件</h2>", "收件人", "等待一位管理员审批", ">Approve<", ">Send a mail<"])

    with translation.override("zh-hans"):
        approvals.withdraw(approval, alice)
    record = f"/admin/approvals/approval/{approval.pk}/change/"
    assert all(part in browser(CHINESE, auditor).get(record).text for part in ["申请人撤回了申请。", "已发起审批"])
    assert "The requester withdrew it." in browser(ENGLISH, auditor).get(record).text
    assert approval.digest == approval.compute_digest()
    assert json.dumps([approval.preview, *Entry.objects.values_list("data")], ensure_ascii=False).isascii()


def test_a_parameters_name_and_a_services_answer_are_not_translated(alice, ask, vote):
    approval = ask(
        alice, preview=Preview(title="Run an operation", facts=(Fact(label="region", own_label=True, value="a"),))
    )
    vote(approval, alice)
    approvals.claim(approval)
    approvals.record_outcome(approval, "succeeded", "Rejected")
    with translation.override("zh-hans"):
        card = draw(approval, alice)
    assert all(part in card for part in ["执行运维操作", ">region<", "Rejected"])


def test_she_reads_failures_in_chinese_while_the_model_is_told_them_in_english(chat, alice):
    page = browser(CHINESE, alice)
    page.get("/")
    chat.say("记住", Calls(("remember", {"text": "长" * 5000})), Fail(401))
    assert "Failed, so nothing was done" in chat.results[0]
    assert chat.results[0].isascii()
    assert "refused Deputy's key" in chat.run.error
    shown = page.get(f"/chat/{chat.conversation.pk}/").text
    assert "模型服务器拒绝了 Deputy 的密钥（401）" in shown
    assert "失败，未执行任何操作" in shown


@pytest.mark.scaled
@pytest.mark.parametrize(("query", "found"), [("预算", 1), ("评审\u3000周四", 1), ("q3", 1), ("算", 1), ("决算", 0)])
def test_search_finds_chinese_inside_a_sentence(alice, query, found):
    conversation = Conversation.objects.create(user=alice, title="周四的安排")
    conversation.items.create(position=1, seq=1, kind=Kind.USER, text="请把Q3预算评审改到下午。")
    assert browser(CHINESE, alice).get("/api/conversations", {"q": query}).text.count(str(conversation.pk)) == found


def test_the_demo_answers_every_chinese_suggestion_in_chinese(chat, chat_as, alice, connect):
    connect(alice, "gitee")
    browser(CHINESE, alice).get("/")
    with translation.override("zh-hans"):
        suggestions = offer.suggestions(alice)
    assert len(suggestions) >= 6
    for suggestion in suggestions:
        chat = chat_as(alice)
        chat.say(suggestion)
        if chat.cards:
            chat.decide(chat.card)
        assert {call.status for call in chat.calls} == {"succeeded"}, suggestion
        assert chinese.HAN.search(chat.answers[-1][:4]), chat.answers


@pytest.mark.parametrize("rule", [rule for rule in chinese.RULES if rule.example], ids=lambda rule: rule.tool)
def test_each_chinese_example_reaches_its_own_rule(rule):
    assert chinese.is_spoken({"messages": [{"role": "user", "content": rule.example}]})
    assert next(each for each in chinese.RULES if re.search(each.pattern, rule.example, re.IGNORECASE)) is rule
