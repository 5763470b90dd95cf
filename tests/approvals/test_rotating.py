import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError
from django.db import connection

from approvals import actions
from approvals.audit import actions as audit
from approvals.audit import doctor, keys
from approvals.audit.verification import Broken, verify
from approvals.base.errors import Problem
from approvals.models import Approval


@pytest.fixture
def new_key(settings):
    def new_key(key):
        settings.DEPUTY_AUDIT_OLD_KEYS = keys.known()
        settings.DEPUTY_AUDIT_KEY = key

    return new_key


def sql(*statements):
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def test_a_generated_key_is_replaced_and_old_entries_and_heads_still_verify(deputy, settings, tmp_path):
    settings.DEPUTY_DATA_DIR, settings.DEPUTY_AUDIT_KEY_IS_GENERATED = tmp_path, True
    (tmp_path / "audit_key").write_text("first")
    audit.record("before")
    head = verify()[1]
    for _ in range(2):
        deputy("audit", "rotate")
        audit.record("after")
    assert verify(head)[0] == 5
    assert (len(keys.known()), keys.known()[-1]) == (3, "first")
    assert {(tmp_path / name).stat().st_mode & 0o777 for name in ("audit_key", "audit_old_keys")} == {0o600}
    sql("UPDATE audit_entry SET event = 'edited' WHERE seq = 1")
    with pytest.raises(Broken, match="entry 1 "):
        verify()


def test_requests_that_wait_through_two_rotations_still_run(client, deputy, alice, auditor, ask, vote, new_key):
    waiting, approved, rejected = ask(alice), vote(ask(alice), alice), vote(ask(alice), alice, False)
    for key in ("second", "third"):
        new_key(key)
        deputy("audit", "rotate")
    assert actions.claim(vote(waiting, alice))
    assert actions.claim(approved)
    client.force_login(auditor)
    assert client.get(f"/admin/approvals/approval/{rejected.pk}/change/").context["intact"]


def test_processes_with_and_without_the_new_key_agree_until_the_rotation(deputy, alice, ask, vote, settings, new_key):
    old = settings.DEPUTY_AUDIT_KEY
    new_key("new")
    approval = vote(ask(alice), alice)
    assert next(doctor.check()).fix.endswith("run `deputy audit rotate`.")
    settings.DEPUTY_AUDIT_KEY, settings.DEPUTY_AUDIT_OLD_KEYS = old, []
    assert actions.claim(approval)
    new_key("new")
    deputy("audit", "rotate")
    verify()
    settings.DEPUTY_AUDIT_KEY, settings.DEPUTY_AUDIT_OLD_KEYS = old, []
    with pytest.raises(ImproperlyConfigured, match="lacks the new one"):
        audit.record("unsigned")
    assert next(doctor.check()).state == "failed"


def test_an_old_key_no_longer_vouches_for_a_changed_request(deputy, alice, ask, vote, settings, new_key):
    old, approval = settings.DEPUTY_AUDIT_KEY, vote(ask(alice), alice)
    new_key("new")
    deputy("audit", "rotate")
    approval.arguments["to"] = ["eve@fabrikam.example"]
    digest = approval.compute_digest(old)
    Approval.objects.update(arguments=approval.arguments, digest=digest, renewed_digest=digest)
    approval.votes.update(digest=digest)
    assert not actions.claim(approval)


def test_a_log_that_was_written_anew_under_the_old_key_does_not_verify(deputy, new_key):
    new_key("new")
    deputy("audit", "rotate")
    sql("DELETE FROM audit_entry", "DELETE FROM audit_head")
    audit.record("innocent")
    with pytest.raises(Problem, match="not under the newest key"):
        verify()


def test_a_rotation_without_a_new_key_or_without_the_old_one_changes_nothing(deputy, settings):
    audit.record("before")
    with pytest.raises(CommandError, match="There is no new key"):
        deputy("audit", "rotate")
    old, settings.DEPUTY_AUDIT_KEY = settings.DEPUTY_AUDIT_KEY, "new"
    with pytest.raises(CommandError, match="nothing was rotated"):
        deputy("audit", "rotate")
    settings.DEPUTY_AUDIT_KEY = old
    assert verify()[0] == 1
