"""A stored refusal, read in Chinese, keeps no English but its names."""

import io
import re

import httpx2
import pytest
from django.utils import translation

from approvals.base import phrases
from approvals.base.errors import Problem
from approvals.models import Approval
from assistant.identity.errors import NEEDS, NeedsConnection
from assistant.identity.replies import Reply
from sandbox.workspace import archives
from tests.sandbox.driving import archive, link


def english_in(error):
    with translation.override("zh-hans"):
        return set(re.findall(r"[A-Za-z_]+", re.sub("`.*`", "", phrases.translated(str(error)))))


@pytest.mark.parametrize(("decider", "quorum"), [("admins", 1), ("admins", 2), ("group:法务", 1), ("group:法务", 2)])
def test_too_few_approvers(alice, ask, add_rule, decider, quorum):
    add_rule("*", decider, quorum=quorum)
    with pytest.raises(Problem) as refusal:
        ask(alice)
    assert english_in(refusal.value) == {"send_email"}


@pytest.mark.parametrize("wait", [{}, {"Retry-After": "0"}, {"Retry-After": "30"}, {"Retry-After": "120"}])
def test_a_rate_limit(wait):
    assert english_in(Reply("GitHub", 429, httpx2.Headers(wait), b"").refusal(str)) == {"GitHub"}


@pytest.mark.parametrize("reason", NEEDS)
def test_a_connection_that_is_needed(reason):
    assert english_in(NeedsConnection("github", ["repo"], reason)) - {"repo"} == {"github"}


@pytest.mark.parametrize("files", [{"../x": ""}, {"x": link("/")}, {"x": link("."), "x/x": ""}])
def test_an_unsafe_archive(files):
    with pytest.raises(Problem) as refusal:
        archives.check(io.BytesIO(archive(files)))
    assert english_in(refusal.value) == {"x"}


def stored(approval, reason):
    Approval.objects.filter(pk=approval.pk).update(reason=reason)
    return Approval.objects.get(pk=approval.pk).reason


def test_a_stored_phrase_keeps_its_values_and_the_phrases_among_them(alice, ask):
    cause = Problem(phrases.phrase("%(by)s aborted it.", by="100% %(by)s"))
    reason = stored(ask(alice), phrases.phrase("Trying again. %(cause)s", cause=cause))
    assert reason == "Trying again. 100% %(by)s aborted it."
    assert english_in(reason) == {"by", "s"}


@pytest.mark.parametrize(
    "text", ["The run failed.", "\x1e", "\x1e[", '\x1e{"text": "x", "message": "Approve", "values": {}}', ""]
)
def test_other_text_shows_as_it_was_stored(alice, ask, text):
    with translation.override("zh-hans"):
        assert phrases.translated(stored(ask(alice), text)) == text


@pytest.mark.parametrize("text", ["The disk is 100% full.", "5% saved", "No %(provider)s account."])
def test_a_phrase_without_values_may_hold_a_percent_sign(text):
    with translation.override("zh-hans"):
        assert phrases.translated(phrases.phrase(text=text)) == text
