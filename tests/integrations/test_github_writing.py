"""Issues, comments and reviews, from the model's call to what GitHub then holds."""

import pytest

from approvals import actions as approvals
from approvals.card import drawing, wording
from assistant.demo.model import Calls, Say
from assistant.identity import connections
from assistant.identity.errors import ServiceError
from assistant.integrations.github.publishing import SECRET
from assistant.tools import ToolError

WIDGETS = {"owner": "contoso", "repo": "widgets"}
ISSUE = ("github_create_issue", WIDGETS | {"title": "It hangs", "body": "For hours.", "labels": ["bug"]})
COMMENT = ("github_comment", WIDGETS | {"number": 38, "body": "I will take this."})
REVIEW = ("github_review_pull_request", WIDGETS | {"number": 42, "verdict": "approve"})
READ = ("github_get_pull_request", WIDGETS | {"number": 42})
ASKED = "In contoso/widgets, open an issue, comment and approve"
PASSAGE = "Finance found that thirty invoices were off last month"
each_tool = pytest.mark.parametrize("call", [ISSUE, COMMENT, REVIEW], ids=lambda call: call[0])


def written(practice):
    return [*practice.github.opened, *(remark for _, remark in practice.github.posted)]


def warnings(approval):
    return " ".join(sentence for _, sentence in wording.warnings(approval.card))


@each_tool
def test_it_is_posted_once_as_approved_and_a_repeat_is_pointed_out(chat, practice, call):
    chat.say(ASKED, Calls(call))
    card = chat.card
    assert (warnings(card), card.marks) == ("contoso/widgets is public: anyone can read this.", ["external"])
    assert written(practice) == []
    chat.decide(card, Say("Done."))
    [posted] = written(practice)
    assert (posted.author, posted.body) == ("alice", call[1].get("body", ""))
    card.refresh_from_db()
    assert f'href="{practice.github.url}/contoso/widgets/' in drawing.draw(card, chat.user)
    chat.say("Do it again", Calls(call))
    assert "before." in warnings(chat.card)


@each_tool
@pytest.mark.parametrize(("drop", "outcome", "count"), [("after", "succeeded", 2), ("before", "failed", 1)])
def test_a_lost_answer_is_settled_at_github_though_she_wrote_the_same_before(
    chat, toolbox, practice, a_minute_later, call, drop, outcome, count
):
    toolbox.approve(call[0], **call[1]).perform()
    chat.say(ASKED, Calls(call))
    practice.github.fail("POST", "*", drop=drop)
    chat.decide(card := chat.card, Say("I cannot tell."), Say("Now I can."))
    card.refresh_from_db()
    assert card.outcome == ("succeeded" if drop == "after" else "unknown")  # It may yet arrive.
    assert a_minute_later(card).outcome == outcome
    assert (chat.calls[0].status, len(written(practice))) == (outcome, count)


def test_she_is_told_of_labels_that_github_will_drop_and_did_drop(toolbox, practice):
    assert "dropped" not in toolbox.approve(ISSUE[0], **ISSUE[1]).perform().data
    practice.github.find("contoso/widgets").readers.add("alice")
    assert "will drop the labels" in toolbox.preview(ISSUE[0], **ISSUE[1]).cautions[-1].message
    action = toolbox.approve(ISSUE[0], **ISSUE[1])
    assert action.perform().data.endswith("GitHub dropped these labels: bug.")
    assert action.reconcile().data.endswith("GitHub dropped these labels: bug.")


@pytest.mark.parametrize("read_first", [True, False])
def test_a_push_while_her_review_waits_asks_again_and_she_reviews_the_commit_that_she_saw(chat, practice, read_first):
    pull = practice.github.thread("contoso/widgets", 42)
    seen = pull.invented_commit
    chat.say("Approve 42", *[Calls(READ)] * read_first, Calls(REVIEW))
    pull.changes = {"steal.py": ("", "import os\n")}
    chat.decide(chat.card)
    assert (written(practice), "changed since you read it" in warnings(chat.card)) == ([], read_first)
    shown = next(fact.value for fact in chat.card.card.facts if fact.label == "Commit")
    chat.decide(chat.card, Say("Done."))
    [review] = written(practice)
    assert (review.state, review.commit) == ("APPROVED", seen if read_first else pull.invented_commit)
    assert review.commit.startswith(shown)


@pytest.mark.parametrize(
    ("source", "target", "place", "marks"),
    [
        ("mail", "widgets", "a mail from ann@contoso.example", ["external", "untrusted"]),
        ("mail", "billing", "a mail from ann@contoso.example", []),
        ("billing", "widgets", "contoso/billing#7 on GitHub", ["external", "untrusted"]),
        ("billing", "billing", None, []),
        ("widgets", "handbook", None, ["external"]),
    ],
)
def test_a_card_warns_of_words_that_its_readers_could_not_read_before(chat, practice, source, target, place, marks):
    connections.import_tokens(chat.user, "github", practice.github.issue("alice", "repo"))
    if source == "mail":
        mail = practice.graph.add_mail("alice", sender="ann@contoso.example", body=PASSAGE)
        read = ("get_email", {"email_id": mail["id"]})
    else:
        number = {"billing": 7, "widgets": 42}[source]
        practice.github.thread(f"contoso/{source}", number).body = PASSAGE
        read = ("github_get_pull_request", {"owner": "contoso", "repo": source, "number": number})
    arguments = {"owner": "contoso", "repo": target, "title": "Rounding", "body": f"I hear: {PASSAGE.lower()}."}
    chat.say(f"Open an issue in contoso/{target}", Calls(read), Calls((ISSUE[0], arguments)))
    assert chat.card.marks == marks
    assert f"repeats something from {place}" in warnings(chat.card) if place else not chat.card.card.disclosed
    edited = approvals.edit(chat.card, chat.user, arguments | {"body": "Some totals are wrong."}, chat.card.digest)
    assert ("repeats" in warnings(edited), "untrusted" in edited.marks) == (False, False)


def test_what_github_would_refuse_gets_no_card_but_its_cause(toolbox, practice):
    github, repo = practice.github, practice.github.find("contoso/widgets")

    def refuses(call, cause, **changes):
        with pytest.raises((ToolError, ServiceError, ValueError), match=cause):
            toolbox.preview(call[0], **call[1] | changes)

    refuses(COMMENT, "private=true", repo="billing")
    refuses(COMMENT, "404", number=999)
    refuses(COMMENT, "at most 65536", body="x" * 65_537)
    refuses(REVIEW, "needs a text", verdict="request_changes")
    github.thread(repo.full_name, 42).author = "alice"
    refuses(REVIEW, "their own pull request")
    github.thread(repo.full_name, 42).closed = True
    refuses(REVIEW, "closed or merged")
    github.thread(repo.full_name, 38).locked, repo.readers, repo.has_issues = True, {"alice"}, False
    refuses(COMMENT, "locked")
    refuses(ISSUE, "issues switched off")
    repo.archived = True
    for call in (ISSUE, COMMENT, REVIEW):
        refuses(call, "is archived")
    github.needs_sso.add("alice")
    for call in (ISSUE, COMMENT, REVIEW):
        refuses(call, f"single sign-on .* {github.url}/orgs/contoso/sso")


def test_what_looks_like_a_secret_is_told_from_code_that_only_handles_one(toolbox):
    secrets = ["ghp_" + "a1" * 18, "AKIA" + "A1" * 8, "-----BEGIN RSA " + "PRIVATE KEY-----", "db://ann:hunter22@host"]
    secrets += ['api_key = "' + "x9" * 8 + '"', "DB_PASSWORD=" + "x9" * 8]
    harmless = ['token = os.environ["TOKEN"]', "password = make_sha256_password(user)", "db://ann:${PASSWORD}@host"]
    assert [text for text in secrets + harmless if SECRET.search(text)] == secrets
    assert "secret" in toolbox.preview(COMMENT[0], **COMMENT[1] | {"body": secrets[0]}).cautions[0].message


def test_a_token_that_may_not_write_is_named_as_a_likely_cause(chat, practice):
    chat.say(ASKED, Calls(ISSUE))
    practice.github.fail("POST", "*", status=404)
    chat.decide(chat.card, Say("It failed."))
    assert "your connection may not change it" in chat.results[-1]
