import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from approvals.card import formatting
from approvals.preview import Preview
from assistant.web.markdown import Splitter, inert, render
from sandbox.templatetags.task_cards import agent_text


def tree(text):
    return lxml.html.fragment_fromstring(render(text), create_parent="div")


def test_tables_are_aligned_by_class_because_the_policy_forbids_styles():
    table = tree("| Item | Cost |\n| --- | ---: |\n| Tea | 3 |")
    assert [(cell.text, cell.get("class")) for cell in table.iter("td")] == [("Tea", None), ("3", "right")]
    assert not table.xpath("//*[@style]")


def test_code_is_highlighted_by_class_and_keeps_its_text():
    code = 'def tag():\n    return "<b>"\n'
    block = tree(f"```python\n{code}```").find(".//code")
    assert block.text_content() == code
    assert block.find_class("k")[0].text == "def"


def test_code_in_an_unknown_language_is_plain():
    assert tree("```<nonesuch>\na < b\n```").text_content().strip() == "<nonesuch>a < b"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[the report](https://files.example/r)", "the report (files.example)"),
        ("[https://bank.example](https://evil.example)", "https://bank.example (evil.example)"),
        ("<https://bank.example@evil.example/>", "https://bank.example@evil.example/ (evil.example)"),
        ("[pay](https://bаnk.example)", "pay (xn--bnk-6cd.example)"),
        ("https://bаnk.example", "https://bаnk.example (xn--bnk-6cd.example)"),
        ("[Ann](mailto:x@evil.example)", "Ann (x@evil.example)"),
        ("[Open <https://bank.example>](https://evil.example)", "Open https://bank.example (evil.example)"),
        ("See https://docs.example/a.", "See https://docs.example/a."),
    ],
)
def test_a_link_shows_where_it_leads(text, shown):
    assert tree(text).text_content().strip() == shown
    assert "noreferrer" in tree(text).find(".//a").get("rel")


PIECES = ["![a](https://e.example)", "![a]", "\n[a]: https://e.example\n", "<img src=x>", "<div>", "`", "```", "\\"]


@given(st.lists(st.sampled_from([*PIECES, "\n", "\n\n", "\r", "> ", "- ", "    ", "|", "\n|-|\n", "!", "["])))
def test_an_export_loads_nothing_in_another_viewer(pieces):
    html = MarkdownIt("commonmark").enable("table").render(inert("".join(pieces)))
    assert "<img" not in html
    assert "<div" not in html


def test_an_export_keeps_code_as_it_is():
    text = "Use `List<String>` if a < b.\n\n```html\n<img src=x>\n![a](b)\n```\n"
    assert inert(text) == text


@pytest.mark.parametrize(
    "text",
    ["[x](javascript:alert(1))", "[x](data:text/html,hi)", "[x](//evil.example)", "[x](/admin/)", "README.md"],
)
def test_only_web_and_mail_addresses_become_links(text):
    assert tree(text).find(".//a") is None


PIECES = [
    "\n",
    "\n\n",
    "```",
    "```py\n",
    "~~~",
    "- ",
    "1. ",
    "# ",
    "    ",
    "> ",
    "|a|b|\n|-|:-:|\n",
    "好",
    "word ",
    "**",
]
ATTACKS = [
    "<script>",
    "<img src=x onerror=x>",
    "![a]",
    "![a](http://e.example/i)",
    "[a]: http://e.example/i",
    '"',
    "](",
]


@given(st.lists(st.sampled_from(PIECES + ATTACKS), max_size=30).map("".join))
def test_no_text_makes_an_element_that_loads_or_runs_anything(text):
    for html in (render(text), render(*Splitter().feed(text))):
        for element in lxml.html.fragment_fromstring(html, create_parent="div").iter():
            assert element.tag not in ("img", "script")
            assert set(element.attrib) <= {"class", "tabindex", "href", "target", "rel", "start", "data-heading"}


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.integers(1, 7))
def test_blocks_are_the_same_however_the_text_is_chunked(text, size):
    whole, chunked, blocks, shown = Splitter(), Splitter(), [], ""
    for start in range(0, len(text), size):
        chunk = text[start : start + size]
        blocks += (finished := chunked.feed(chunk))
        shown = chunked.open if finished else shown + chunk  # What the page does.
    assert (blocks, shown) == (whole.feed(text), whole.open)


TOO_MUCH = {
    "wide tables": ("|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 260 + "\n") * 7,
    "open brackets": "![" * 50_000,
    "a long address, named often": f"[a]: https://e.example/{'x' * 10_000}\n\n{'[a] ' * 2500}",
    "many blocks": "# a\n" * 50_000,
}


@pytest.mark.parametrize("text", TOO_MUCH.values(), ids=TOO_MUCH)
def test_an_answer_that_is_too_much_work_shows_whole_as_plain_text(text):
    [shown] = tree(f"<b>\n\n{text}")
    assert (shown.get("class"), shown.text) == ("verbatim", f"<b>\n\n{text}")


def test_a_coding_agents_words_are_plain_past_the_same_limit():
    text = TOO_MUCH["many blocks"]
    assert agent_text(f"<b>{text}") == f'<div class="verbatim">&lt;b&gt;{text}</div>'


def test_a_wide_table_is_plain_while_it_streams_too():
    blocks = Splitter().feed(TOO_MUCH["wide tables"])
    assert [len(render(block)) < 2 * len(block) for block in blocks] == [True] * 7


def test_an_endless_answer_stops_being_rendered_while_it_streams_and_loses_nothing():
    splitter, text = Splitter(), TOO_MUCH["many blocks"]
    finished = "".join(splitter.feed(text))
    assert (len(finished), finished + splitter.open) == (50_000, text)


def test_a_long_ordinary_answer_and_a_large_table_are_still_formatted():
    paragraph = "A **bold** claim, with [a link](https://a.example/b). " + "Then some more words follow. " * 6
    text = f"{paragraph}\n\n- One item of a list\n- Another\n\n" * 400
    assert (len(text) > 100_000, render(text).count("<strong>")) == (True, 400)
    assert render("|a" * 10 + "\n" + "|-" * 10 + "\n" + ("|b" * 10 + "\n") * 500).count("</td>") == 5000


@pytest.mark.parametrize("odd", ["\n" * 200, "a" * 600])
def test_code_that_would_slow_a_lexer_down_gets_no_colours(odd):
    block = tree(f"```c\nint a;{odd}\n```").find(".//code")
    assert (len(block), block.text) == (0, f"int a;{odd}\n")


def test_only_so_much_code_in_one_answer_gets_colours():
    blocks = tree(("```python\n" + "pass\n" * 1500 + "```\n") * 4).findall(".//code")
    assert [(bool(block.find_class("k")), block.text_content()) for block in blocks] == [
        (coloured, "pass\n" * 1500) for coloured in (True, True, False, False)
    ]


def test_an_export_that_is_too_much_work_still_loads_nothing():
    assert inert("<img src=x>" + TOO_MUCH["open brackets"]) == "&lt;img src=x>" + "!\\[" * 50_000


def test_a_blank_line_in_code_does_not_finish_the_block():
    splitter = Splitter()
    assert "".join(splitter.feed("Look:\n```sh\none\n\ntwo\n")) == "Look:\n"
    assert splitter.open == "one\n\ntwo\n"
    assert splitter.feed("```\n") == ["```sh\none\n\ntwo\n```\n"]


@pytest.mark.parametrize(
    ("text", "bold"),
    [
        ("**注意：**请回复。", "注意："),
        ("请看**“预算”**一节", "“预算”"),
        ("见**(A)**项", "(A)"),
        ("**注意：**OK", "注意："),
    ],
)
def test_chinese_is_bold_beside_punctuation_in_an_answer_and_in_a_mail(text, bold):
    assert tree(text).findtext(".//strong") == bold
    assert f"<strong>{bold}</strong>" in formatting.for_mail(Preview(title="", body=text, body_kind="markdown"))


def test_stars_that_are_no_emphasis_stay():
    assert tree("三 * 四 * 五，`**注意：**请`").text_content().strip() == "三 * 四 * 五，**注意：**请"


@pytest.mark.parametrize("address", ["https://wiki.example/a", "https://wiki.example", "mailto:ann@wiki.example"])
@pytest.mark.parametrize("mark", "，。）；")
def test_a_link_ends_at_chinese_punctuation(address, mark):
    [link] = tree(f"见 {address}{mark}然后告诉我。").iter("a")
    assert (link.get("href"), link.text) == (address, address)


def test_a_link_may_follow_chinese_without_a_space_and_hold_some():
    found = tree("**注意：**请回复。见https://wiki.example/北京，然后告诉我。")
    assert [link.text for link in found.iter("a")] == ["https://wiki.example/北京"]
    assert found.text_content().strip().endswith("，然后告诉我。")


def test_each_cell_knows_its_heading_for_a_phone():
    table = tree('| **From** | "A" <b> |\n| --- | --- |\n| Ann | 1 |\n| Bob | 2 |')
    assert [cell.get("data-heading") for cell in table.iter("td")] == ["From", '"A" <b>'] * 2
