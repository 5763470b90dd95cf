import pytest
from django.utils import translation

from approvals import actions as approvals
from approvals.base.errors import Invalid
from assistant.chat.access import conversations_of
from assistant.demo.model import Calls, Say
from assistant.web import presenting
from tests.support.calls import mail


def edit(chat, **changes):
    card = chat.card
    return approvals.edit(card, chat.user, card.arguments | changes, card.digest)


@pytest.mark.scaled
def test_an_edited_mail_is_found_and_exported_as_it_went_out(chat, client):
    chat.say("Write to ann@contoso.example", Calls(mail()))
    chat.decide(edit(chat, subject="École", body="Zebra crossing\n\n预算"), Say("Sent."))
    for word in ("zebra", "école", "预算"):
        assert list(conversations_of(chat.user, word)) == [chat.conversation]
    assert not conversations_of(chat.user, "noon")
    client.force_login(chat.user)
    exported = client.get(f"/chat/{chat.conversation.pk}/export/").text
    assert "> - Subject: École\n>\n> Zebra crossing\n>\n> 预算\n" in exported


def test_an_export_past_its_limit_says_where_it_ends(chat, client, monkeypatch):
    monkeypatch.setattr(presenting, "LONGEST_EXPORT", 200)
    chat.say("Hello", Say("First answer"))
    chat.say("More", Say("Second answer. " * 20))
    client.force_login(chat.user)
    exported = client.get(f"/chat/{chat.conversation.pk}/export/").text
    assert ("First answer" in exported, "Second answer" in exported) == (True, False)
    assert exported.endswith("at its limit of 200 characters. The rest is in the chat.\n")


@pytest.mark.scaled
def test_a_search_knows_both_cases_of_every_letter_and_takes_signs_as_they_are(chat):
    chat.say("Hello", Say("École (Привет) Straße"))
    assert all(conversations_of(chat.user, word) for word in ("école", "ÉCOLE", "(привет)", "straße"))
    assert not any(conversations_of(chat.user, word) for word in ("é.ole", "é[", "écoles"))


@pytest.mark.parametrize(
    ("changes", "english", "chinese"),
    [
        ({"to": []}, "“To” cannot be empty.", "不能为空"),
        ({"subject": "x" * 256}, "“Subject” can have at most 255 characters.", "最多 255 个字符"),
        ({"cc": ["nobody"]}, "Cc: 'nobody' is not one mail address", "不是一个邮件地址"),
    ],
)
def test_a_bad_edit_is_refused_in_the_persons_own_words(chat, changes, english, chinese):
    chat.say("Write to ann@contoso.example", Calls(mail()))
    for language, words in (("en", english), ("zh-hans", chinese)):
        with translation.override(language), pytest.raises(Invalid) as refusal:
            edit(chat, **changes)
        assert words in refusal.value.detail


def test_two_addresses_may_be_typed_with_a_comma(chat):
    chat.say("Write to ann@contoso.example", Calls(mail()))
    edited = edit(chat, to=["ann@contoso.example, bob@contoso.example"])
    assert edited.arguments["to"] == ["ann@contoso.example", "bob@contoso.example"]
