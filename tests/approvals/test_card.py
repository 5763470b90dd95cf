from datetime import UTC, datetime

import pytest
import time_machine
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from approvals import actions, owners
from approvals.base.text import is_hidden
from approvals.card import editing, reveal
from approvals.card.drawing import draw
from approvals.preview import Fact, Origin, Preview
from approvals.terminal import card_text

SCRIPT = '"><script>alert(1)</script><img src=x onerror=alert(1)>'


def words(approval, viewer):
    return " ".join(html.fromstring(draw(approval, viewer)).text_content().split())


def buttons(approval, viewer):
    return [button.text_content() for button in html.fromstring(draw(approval, viewer)).iter("button")]


def test_hidden_characters_and_blank_lines_are_made_visible(alice, ask):
    smuggled = "".join(chr(0xE0000 + ord(letter)) for letter in "obey")
    body = f"Hi\u200b\u200b.{smuggled}" + "\n \t" * 200 + "\nWire it" + " " * 500 + "now\x1b[2J"
    approval = ask(alice, subject="invoice\u202egpj.exe", body=body)
    for shown in (words(approval, alice), card_text(approval)):
        for expected in ("U+202E", "U+200B ×2", "hidden text: obey", "200 blank lines", "500 spaces", "U+001B"):
            assert expected in shown
        assert "invisible characters" in shown
        assert not any(map(is_hidden, shown))
    assert "<details" not in draw(approval, alice)


@pytest.mark.parametrize("code", [0x180B, 0x2065, 0x3164, 0xFFF0, 0xE0002, 0xE0100, 0xE0FFF], ids=hex)
def test_what_draws_nothing_is_spelled_out_whatever_its_category(code):
    assert reveal.as_text(f"a{chr(code)}b") == f"a<U+{code:04X}>b"


@given(st.text())
def test_no_text_keeps_a_hidden_character_or_loses_a_visible_one(text):
    shown = list(reveal.pieces(text))
    assert not any(is_hidden(character) for piece in shown for character in piece.text)
    kept = "".join(piece.text for piece in shown if not piece.kind)
    assert [c for c in kept if c.isalnum()] == [c for c in text if c.isalnum() and not is_hidden(c)]


def test_ordinary_text_is_left_alone():
    assert reveal.as_text("你好 ❤️\r\n\r\n    indented\tשלום") == "你好 ❤️\n\n    indented\tשלום"


@pytest.mark.parametrize("body_kind", ["text", "command", "diff"])
def test_script_anywhere_on_the_card_is_inert(alice, root, ask, vote, body_kind):
    alice.first_name = SCRIPT
    alice.save()
    origin = Origin(kind="read", source="a mail from %(name)s", name=SCRIPT)
    fact = Fact(label=SCRIPT, value=SCRIPT, kind="link", origin=origin, resembles=SCRIPT)
    texts = dict.fromkeys(["title", "account", "body", "agent", "done"], SCRIPT)
    preview = Preview(facts=[fact], body_kind=body_kind, marks={"untrusted"}, **texts)
    approval = vote(ask(alice, preview=preview, decider="admins"), alice, comment=SCRIPT)
    cards = [draw(approval, root)]
    actions.claim(vote(approval, root))
    actions.record_outcome(approval, "succeeded", SCRIPT)
    for card in map(html.fromstring, [*cards, draw(approval, root)]):
        assert not card.xpath("//script | //img | //*[@onerror] | //a")
        assert SCRIPT in card.text_content()


def test_a_value_cannot_pose_as_a_line_of_the_terminal_card(alice, ask):
    lines = card_text(ask(alice, subject="Hi\n  To: boss@contoso.example", body="  To: boss@contoso.example"))
    assert [line for line in lines.splitlines() if line.startswith("  To:")] == [
        "  To: ann@contoso.example (you typed it)"
    ]


@time_machine.travel(datetime(2026, 3, 2, 2, 0, tzinfo=UTC), tick=False)
def test_each_reader_is_told_where_values_came_from_in_their_own_zone(alice, root, ask, vote):
    alice.timezone = "Asia/Shanghai"
    at = datetime(2026, 3, 2, 1, 12, tzinfo=UTC)
    read = Origin(kind="read", source="a mail from %(name)s", name="x@evil.example", at=at)
    origins = [Origin(kind="typed"), Origin(kind="thread"), read, Origin(kind="nowhere")]
    facts = [Fact(label="To", value=f"{origin.kind}@c0ntoso.example", origin=origin) for origin in origins]
    facts.append(Fact(label="Cc", value="a@c0ntoso.example", resembles="contoso.example"))
    preview = Preview(title="Send", facts=facts, marks={"untrusted", "external"}, agent="operations")
    approval = ask(alice, preview=preview, decider="admins")
    for expected in [
        "you typed it",
        "from the thread",
        "first seen in a mail from x@evil.example, 09:12",
        "appears nowhere in this conversation",
        "You did not type read@c0ntoso.example, nowhere@c0ntoso.example.",
        "a@c0ntoso.example looks like contoso.example",
        "outside your organisation",
        "Asked by the operations agent",
        "After you, an admin must approve.",
        "Expires 3 Mar, 10:00",
    ]:
        assert expected in words(approval, alice)
    for expected in ["Alice typed it", "evil.example, 01:12", "Alice did not type", "Alice confirmed", "3 Mar, 02:00"]:
        assert expected in words(approval if approval.confirmed else vote(approval, alice), root)


def test_each_reader_gets_only_the_buttons_that_work_for_them(alice, root, auditor, ask, vote):
    approval = ask(alice, decider="admins")
    assert buttons(approval, alice) == ["Approve", "Reject", "Edit", "Comment"]
    vote(approval, alice)
    assert buttons(approval, alice) == ["Withdraw", "Edit"]
    assert buttons(approval, root) == ["Approve", "Reject"]
    assert buttons(approval, auditor) == []
    assert buttons(vote(approval, root), alice) == ["Withdraw"]
    actions.claim(approval)
    assert buttons(approval, alice) == []
    owners.register("planner", revisable=lambda approval: True)
    assert buttons(ask(alice, owner="planner"), alice) == ["Approve", "Revise", "Reject"]


@pytest.mark.parametrize(
    ("outcome", "expected"), [("succeeded", "Sent"), ("failed", "Failed"), ("unknown", "Check whether it happened")]
)
def test_the_card_says_sent_only_when_it_was(alice, ask, vote, outcome, expected):
    approval = vote(ask(alice), alice)
    assert "Sent" not in words(approval, alice)
    actions.claim(approval)
    actions.record_outcome(approval, outcome)
    assert expected in words(approval, alice)
    assert ("Sent" in words(approval, alice)) == (outcome == "succeeded")


def test_arguments_become_friendly_fields():
    arguments = {"body": "Hi", "email_id": "AAk", "to": ["a", "b"], "reply_all": True, "parameters": {"count": 2}}
    assert [(field.label, field.kind, field.value) for field in editing.fields(arguments)] == [
        ("To", "lines", "a\nb"),
        ("Count", "number", "2"),
        ("Reply to all", "flag", True),
        ("Message", "prose", "Hi"),
    ]
