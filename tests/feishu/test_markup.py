import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from assistant.demo.model import Say
from assistant.feishu import markup

PIECES = [
    *("<at id=all></at>", "&lt;at id=all&gt;", "&#60;at>", "![x](img_v3_1)", "![x](https://fabrikam.example/a)"),
    *("[a](https://fabrikam.example/a_(b)<at>)", "[a](lark://open)", "<https://fabrikam.example>", "[a]: /b"),
    *("!", "[", "]", "(", ")", "\\", "`", "```", "**", "*", "~~", "\n", "\n\n", "- ", "1. ", "> ", "# ", "    ", "x"),
]


def written(markdown):
    return [element.get("content") or ("plain", element["text"]["content"]) for element in markup.elements(markdown)]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_text_of_a_models_becomes_an_image_a_mention_or_a_link_that_hides_its_host(text):
    for content in (element["content"] for element in markup.elements(text) if element["tag"] == "markdown"):
        assert not re.search(r"[<!]", content)
        html = MarkdownIt("commonmark").render(content)
        assert "<img" not in html
        assert html.count("<a ") == len(re.findall(r'<a href="https://fabrikam\.example.*?</a> \(fabrikam', html, re.S))


def test_an_answer_keeps_its_emphasis_lists_tables_and_code():
    text = "# Mail\n\n1. **Ann** asks\n   - [why](https://a.example/)\n2. Bob\n\n"
    text += "|A|B|\n|-|-|\n|1|2|\n\n```\n<at id=all>\n```"
    assert written(text) == [
        "**Mail**",
        "1. **Ann** asks\n    - [why](https://a.example/) &#40;a&#46;example&#41;\n2. Bob",
        "**A · B**\n1 · 2",
        ("plain", "<at id=all>"),
    ]


LONG = {
    "a paragraph": "汉" * 20_000,
    "a list": "- 汉,item\n" * 2000,
    "many paragraphs": "汉\n\n" * 300,
    "code": "```\n" + '汉\x01\x01"' * 4000,
}


@pytest.mark.parametrize("text", LONG.values(), ids=LONG)
def test_a_long_answer_arrives_whole_in_cards_that_feishu_takes(bot, text):
    cards = bot.say("Tell me all", Say(text))
    assert len(cards) > 1
    assert "".join(cards).count("汉") == text.count("汉")


def test_an_endless_answer_ends_with_a_link_to_the_rest(bot):
    assert bot.say("Tell me all", Say("汉" * 100_000))[-1].startswith("The rest of this answer is in Deputy.")
    assert "/chat/" in bot.url


@pytest.mark.parametrize("text", ["![" * 50_000, "*" * 2000 + "a" + "*" * 2000], ids=["brackets", "emphasis"])
def test_an_answer_that_is_too_much_work_is_sent_as_plain_text(text):
    assert "".join(element["text"]["content"] for element in markup.elements(text)) == text
