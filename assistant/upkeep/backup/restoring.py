import uuid
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import pydantic
from django.contrib.auth import get_user_model
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import DataError, IntegrityError
from django.utils.translation import gettext_noop

from approvals import actions as approvals
from approvals import rules
from approvals.audit import actions as audit
from approvals.base.errors import Conflict, Problem
from approvals.base.phrases import phrase
from approvals.models import Approval, StandingPermission
from assistant.identity.models import Link
from assistant.upkeep import folder
from assistant.upkeep.backup import files, keys, manifest, schema, tables
from sandbox import actions as coding
from sandbox import journal
from sandbox.models import Installation, Status, Task

RESTORED = gettext_noop("Deputy was restored from a backup. Check that this has not been done since.")


def restore(path: Path, *, moving: bool) -> manifest.Manifest:
    """Fill an installation that has no users yet, with all of the backup or none of it."""
    try:
        with folder.restoring(), zipfile.ZipFile(path) as archive:
            made = _describe(archive)
            if damaged := archive.testzip():  # Else a checksum is compared only after its rows have been read.
                raise zipfile.BadZipFile(f"Bad CRC for {damaged}")
            held = archive.read(keys.NAME).decode() if keys.NAME in archive.namelist() else ""
            call_command("migrate", verbosity=0, interactive=False)
            _check(made)
            keys.adopt(keys.lacking(made.fingerprints, held))
            _load(archive, made, moving)
            approvals.take_up_newest_key()
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise Problem(f"{path} is damaged, or is no backup ({error}). Nothing was restored.") from None
    except (DataError, IntegrityError) as error:
        cause = str(error).splitlines()[0]
        raise Problem(f"The database refused a row of the backup ({cause}). Nothing was restored.") from None
    except OSError as error:
        raise Problem(f"{error.filename or path}: {error.strerror}. Nothing was restored.") from None
    return made


def _describe(archive: zipfile.ZipFile) -> manifest.Manifest:
    try:
        return manifest.Manifest.model_validate_json(archive.read(manifest.NAME))
    except (KeyError, pydantic.ValidationError):
        raise zipfile.BadZipFile("`deputy backup create` did not write it") from None


def _check(made: manifest.Manifest) -> None:
    if get_user_model()._default_manager.exists():
        raise Problem("This installation has users already. Restore into a new data folder or an empty database.")
    if unknown := sorted(set(made.migrations) - set(manifest.applied_migrations())):
        raise Problem(
            f"This installation lacks the backup's migration {unknown[0]}. "
            "A newer Deputy made the backup, or one with that app installed."
        )


@schema.atomic()
def _load(archive: zipfile.ZipFile, made: manifest.Manifest, moving: bool) -> None:
    tables.empty()
    members = set(archive.namelist())
    with schema.as_of(made.migrations) as models:
        for name, table in tables.everything(models).items():
            if f"tables/{name}.jsonl" not in members:
                raise zipfile.BadZipFile(f"it lacks the table {name}")
            with archive.open(f"tables/{name}.jsonl") as member:
                if tables.read(table, member) != made.rows.get(name):
                    raise zipfile.BadZipFile(f"it lacks rows of {name}")
    for name in files.names():
        if f"files/{name}" in members:
            default_storage.delete(name)  # What an earlier attempt left.
            with archive.open(f"files/{name}") as member:
                default_storage.save(name, File(member))
    audit.record("backup.restored", made_at=made.made_at, moving=moving)
    if not moving:
        Link.objects.all().delete()  # Any of them may have been spent since.
        for permission in StandingPermission.objects.unexpired():  # The same, or revoked.
            approvals.revoke_permission(permission, None)
        _disown_containers()
        _ask_again()


def _disown_containers() -> None:
    """The original may still run on this Docker engine. The reaper finds containers by label, a worker by task id."""
    Installation.objects.update(label=uuid.uuid4())
    for task in list(Task.objects.unfinished()):
        with journal.locked(task) as row:
            journal.end(row, Status.FAILED, phrase("Deputy was restored from a backup made before this task ended."))
            coding.close(row)


def _ask_again() -> None:
    """What was open when the backup was made may have been performed since. It must not happen a second time."""
    for approval in list(Approval.objects.open()):
        try:
            with suppress(Conflict):  # It is overdue, and can only expire.
                approvals.replace(approval, arguments=approval.arguments, preview=approval.card, reason=RESTORED)
        except rules.Refused:
            approvals.cancel(approval, RESTORED)
