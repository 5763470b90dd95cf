import json
import zipfile
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
from cryptography.fernet import Fernet
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from approvals import actions as approvals
from approvals.audit import verification
from approvals.models import Approval, StandingPermission
from assistant.agent import tasks
from assistant.demo.model import Calls, Say
from assistant.files import actions as files
from assistant.identity import links, secrets
from assistant.identity.models import User
from assistant.upkeep import folder
from assistant.upkeep.backup import keys, tables
from sandbox import models as sandbox
from sandbox.models import Artifact
from tests.support.calls import LIST_MAIL, mail
from tests.support.installation import Installation


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.zip"


@pytest.fixture
def lose(settings, monkeypatch, tmp_path):
    """Lose the database. With `keys_too`, this is then a new installation that has generated keys of its own."""

    def lose(keys_too=False):
        call_command("flush", interactive=False, verbosity=0)
        if keys_too:
            settings.DEPUTY_DATA_DIR = tmp_path
            for name, setting in keys.SETTINGS.items():
                monkeypatch.delenv(name, raising=False)
                key = Fernet.generate_key().decode()
                setattr(settings, setting, [key] if name == keys.VAULT else key)

    return lose


def rows():
    """Every row, but for the audit log, which grows."""
    kept = {name: table for name, table in tables.everything().items() if not name.startswith("audit_")}
    return {name: list(table._base_manager.order_by("pk").values()) for name, table in kept.items()}


@pytest.mark.scaled
def test_a_new_installation_gets_every_row_file_and_key_back(deputy, chat, submit, ask, auditor, file, lose, tmp_path):
    chat.say("给 Ann 写信 \u2028 🙂", Calls(mail()))
    ask(chat.user, expires_in=90.5)
    files.keep(chat.user, chat.conversation.pk, "a.bin", b"\x00\xff")
    withdrawn = ask(chat.user)
    approvals.withdraw(withdrawn, chat.user)
    secrets.put("model", "sk-practice")
    artifact = Artifact(task=submit(chat.user), type="diff", filename="a.patch", size=2)
    artifact.file.save("tasks/a.patch", ContentFile(b"\x00\xff"))
    before, own_keys, (_count, head) = rows(), keys.current(), verification.verify()

    deputy("backup", "create", file)
    assert file.stat().st_mode & 0o777 == 0o600
    artifact.file.delete(save=False)
    lose(keys_too=True)
    assert "The keys open every stored value (3)" in deputy("backup", "restore", file, "--move")

    assert (rows(), keys.current()) == (before, own_keys)
    assert bytes(chat.conversation.files.get().content) == b"\x00\xff"
    assert Approval.objects.get(pk=withdrawn.pk).reason.message == "The requester withdrew it."
    assert (tmp_path / "vault_keys").read_text() == own_keys[keys.VAULT][0]
    with Artifact.objects.get().file.open() as restored:
        assert restored.read() == b"\x00\xff"
    assert chat.decide(chat.card, Calls(LIST_MAIL), Say("Sent.")).status == "completed"
    assert [call.status for call in chat.calls] == ["succeeded", "succeeded"]
    verification.verify(head)


@pytest.mark.scaled
def test_an_action_performed_since_the_backup_is_not_performed_again(deputy, chat, practice, file, lose):
    chat.say("Mail Ann", Calls(mail()))
    approvals.decide(chat.card, chat.user, approve=True, digest=chat.card.digest, via="page")
    deputy("backup", "create", file)
    chat.work(Say("Sent."))
    lose()
    deputy("backup", "restore", file)
    tasks.sweep()
    assert (chat.work().status, len(practice.graph.sent)) == ("waiting", 1)
    assert "restored from a backup" in chat.card.reason


@pytest.mark.scaled
def test_a_backup_from_before_columns_and_tables_were_added_is_migrated(deputy, chat, file, lose, tmp_path):
    chat.say("Mail Ann", Calls(mail()))
    deputy("backup", "create", file)
    lose()
    first = tables.everything(MigrationLoader(None).project_state(("approvals", "0001_initial")).apps)
    with zipfile.ZipFile(file) as today, zipfile.ZipFile(older := tmp_path / "older.zip", "w") as archive:
        for name in today.namelist():
            content, table = today.read(name), Path(name).stem
            if table.startswith("approvals_") and table in first:
                lines = [json.loads(line) for line in content.splitlines()]
                places = [lines[0].index(field.attname) for field in first[table]._meta.concrete_fields]
                content = "".join(json.dumps([line[place] for place in places]) + "\n" for line in lines)
            elif table == "manifest":
                made = json.loads(content)
                since = ("approvals.", "playground.")
                others = [each for each in made["migrations"] if not each.startswith(since)]
                made["migrations"] = [*others, "approvals.0001_initial"]
                content = json.dumps(made)
            if not table.startswith("playground_"):
                archive.writestr(name, content)

    assert "The audit log is intact" in deputy("backup", "restore", older, "--move")
    assert (chat.card.checked_at, chat.card.lease) == (None, None)
    assert chat.decide(chat.card, Say("Sent.")).status == "completed"
    deputy("backup", "create", tmp_path / "next.zip")  # It reads every table, and refuses an outdated database.


def test_other_keys_are_refused_by_name(deputy, alice, file, lose, settings):
    deputy("backup", "create", file, "--without-keys")
    with zipfile.ZipFile(file) as archive:
        assert not any(settings.DEPUTY_AUDIT_KEY.encode() in archive.read(name) for name in archive.namelist())
    lose()
    own, settings.DEPUTY_AUDIT_KEY = settings.DEPUTY_AUDIT_KEY, "another"
    with pytest.raises(CommandError, match=r"Set DEPUTY_AUDIT_KEY to .* made without them"):
        deputy("backup", "restore", file)
    settings.DEPUTY_AUDIT_KEY = own
    settings.DEPUTY_VAULT_KEYS = [Fernet.generate_key().decode(), *settings.DEPUTY_VAULT_KEYS]  # A newer one may lead.
    deputy("backup", "restore", file)
    assert User.objects.get() == alice


def test_backups_from_before_and_after_a_new_audit_key_both_restore(deputy, alice, tmp_path, lose, settings):
    deputy("backup", "create", tmp_path / "before.zip")
    old = [settings.DEPUTY_AUDIT_KEY]
    settings.DEPUTY_AUDIT_KEY, settings.DEPUTY_AUDIT_OLD_KEYS = "new", old
    deputy("audit", "rotate")
    deputy("backup", "create", tmp_path / "after.zip")
    for name in ("before.zip", "after.zip"):
        lose()
        assert "The audit log is intact" in deputy("backup", "restore", tmp_path / name)
    lose()
    settings.DEPUTY_AUDIT_OLD_KEYS = []
    with pytest.raises(CommandError, match="Set DEPUTY_AUDIT_OLD_KEYS to"):
        deputy("backup", "restore", tmp_path / "after.zip")


def test_nothing_is_overwritten(deputy, alice, file):
    deputy("backup", "create", file)
    with pytest.raises(CommandError, match="exists already"):
        deputy("backup", "create", file)
    with pytest.raises(CommandError, match="has users already"):
        deputy("backup", "restore", file)
    with pytest.raises(CommandError, match=r"Cannot write .*No such file"):
        deputy("backup", "create", file.parent / "absent" / "backup.zip")


def test_a_damaged_or_foreign_backup_restores_nothing(deputy, alice, ask, file, lose, tmp_path):
    ask(alice)
    deputy("backup", "create", file)
    lose()
    with zipfile.ZipFile(file) as archive:
        whole = {name: archive.read(name) for name in archive.namelist()}
    manifest, last = json.loads(whole["manifest.json"]), "tables/approvals_approval.jsonl"
    newer = json.dumps(manifest | {"migrations": [*manifest["migrations"], "chat.9999_future"]})

    def changed(members):
        with zipfile.ZipFile(tmp_path / "changed.zip", "w") as archive:
            for name, content in (whole | members).items():
                archive.writestr(name, content)
        return (tmp_path / "changed.zip").read_bytes()

    for content, cause in (
        (file.read_bytes()[:-100], "is damaged"),
        (changed({}).replace(b"Noon suits", b"Moon suits"), "Bad CRC"),
        (changed({last: whole[last].splitlines()[0]}), "lacks rows of approvals_approval"),
        (changed({"manifest.json": newer}), "lacks the backup's migration chat.9999_future"),
    ):
        file.write_bytes(content)
        with pytest.raises(CommandError, match=cause):
            deputy("backup", "restore", file)
        assert not User.objects.exists()
        assert not Approval.objects.exists()


@pytest.mark.scaled
def test_a_backup_is_of_one_moment_and_holds_no_writer_up(alice, race):
    with tables.snapshot():
        assert User.objects.count() == 1
        [bob] = race(lambda: User.objects.create_user("bob"))
        assert (bob.username, User.objects.count()) == ("bob", 1)
    assert User.objects.count() == 2


@pytest.mark.scaled
def test_an_installation_without_users_is_named_and_not_backed_up(deputy, file):
    with pytest.raises(CommandError, match="no users") as refusal:
        deputy("backup", "create", file)
    assert connection.settings_dict["NAME"] in str(refusal.value)
    assert not file.exists()


@pytest.mark.slow
def test_a_cron_job_without_the_settings_gets_no_empty_backup(file, tmp_path):
    result = Installation(tmp_path / "new", DATABASE_URL="").run("backup", "create", file, check=False)
    assert (result.returncode, file.exists()) == (1, False)
    assert f"no users in {tmp_path / 'new'}" in result.stderr


@pytest.mark.slow
def test_a_restore_is_refused_while_the_server_runs_but_not_once_it_is_killed(deputy, alice, file, tmp_path):
    deputy("backup", "create", file)
    new = Installation(tmp_path / "new", scaled=False, **dict.fromkeys(keys.SETTINGS, ""))
    try:
        generated = (new.start().folder / "audit_key").read_text()
        result = new.run("backup", "restore", file, check=False)
    finally:
        new.kill()
    assert (result.returncode, (new.folder / "audit_key").read_text()) == (1, generated)
    assert "Stop it first" in result.stderr
    assert "The audit log is intact" in new.run("backup", "restore", file).stdout


@pytest.mark.slow
def test_the_server_does_not_start_during_a_restore(settings, tmp_path):
    new = Installation(tmp_path, scaled=False)
    settings.DEPUTY_DATA_DIR = new.folder
    with folder.restoring():
        assert "is being restored" in new.run("serve", "--port", 0, check=False, seconds=60).stderr


@pytest.mark.scaled
def test_a_restored_copy_has_no_claim_on_the_originals_containers(deputy, alice, submit, started, file, lose):
    running, _queued = started(alice), submit(alice)
    deputy("backup", "create", file)
    lose()
    deputy("backup", "restore", file)
    assert str(sandbox.Installation.get()) != running.box.installation
    assert not sandbox.Task.objects.unfinished().exists()  # A worker would find their containers by name.
    assert [(task.status, "restored" in task.reason) for task in sandbox.Task.objects.all()] == [("failed", True)] * 2

    lose()
    deputy("backup", "restore", file, "--move")
    assert (str(sandbox.Installation.get()), sandbox.Task.objects.unfinished().count()) == (running.box.installation, 2)


@pytest.mark.scaled
def test_only_the_vault_keys_that_open_something_are_demanded(deputy, chat, file, lose, settings, tmp_path):
    [old], new = settings.DEPUTY_VAULT_KEYS, Fernet.generate_key().decode()
    settings.DEPUTY_VAULT_KEYS = [new, old]
    secrets.put("model", "sk-practice")
    deputy("backup", "create", mixed := tmp_path / "mixed.zip", "--without-keys")
    deputy("vault", "rotate")
    deputy("backup", "create", file, "--without-keys")
    deputy("backup", "create", with_keys := tmp_path / "with-keys.zip")
    lose()
    for backup, key in ((mixed, new), (mixed, old), (file, old)):
        settings.DEPUTY_VAULT_KEYS = [key]
        with pytest.raises(CommandError, match="Set DEPUTY_VAULT_KEYS"):
            deputy("backup", "restore", backup)
    settings.DEPUTY_VAULT_KEYS = [new]
    assert "The keys open every stored value (3)" in deputy("backup", "restore", file)

    lose(keys_too=True)
    deputy("backup", "restore", with_keys)
    assert keys.current()[keys.VAULT] == [new, old]


@pytest.fixture
def artifact(alice, submit):
    artifact = Artifact(task=submit(alice), type="diff", filename="a.patch", size=1)
    artifact.file.save("tasks/a.patch", ContentFile(b"a"))
    return artifact


@pytest.mark.scaled
def test_a_backup_that_lacks_a_file_is_kept_but_fails(deputy, artifact, file, lose):
    Path(artifact.file.path).unlink()
    with pytest.raises(CommandError, match=f"lacks .*: 1, such as {artifact.file.name}"):
        deputy("backup", "create", file)
    lose()
    deputy("backup", "restore", file)
    assert Artifact.objects.get() == artifact


@pytest.mark.scaled
def test_a_file_that_expires_during_the_backup_is_not_missed(deputy, artifact, file, monkeypatch):
    snapshot = tables.snapshot

    @contextmanager
    def then_expire():
        with snapshot():
            yield
        artifact.delete()

    monkeypatch.setattr(tables, "snapshot", then_expire)
    assert "Wrote" in deputy("backup", "create", file)


@pytest.mark.scaled
def test_a_link_spent_since_the_backup_stays_spent(deputy, alice, file, lose):
    token = links.sign_in_link(alice).rstrip("/").rpartition("/")[2]
    deputy("backup", "create", file)
    lose()
    deputy("backup", "restore", file, "--move")
    assert links.spend(links.find(token)) == alice
    lose()
    deputy("backup", "restore", file)
    assert links.find(token) is None


def test_a_permission_that_may_have_been_spent_or_revoked_since_ends(deputy, alice, file, lose):
    terms = {"limit": {"recipients": []}, "most_uses": 1, "expires_at": timezone.now() + timedelta(days=1)}
    StandingPermission.objects.create(user=alice, action="send_email", **terms)
    deputy("backup", "create", file)
    for flags, left in ((["--move"], 1), ([], 0)):
        lose()
        deputy("backup", "restore", file, *flags)
        assert StandingPermission.objects.live().count() == left
