from pathlib import Path
from typing import Any

from django.conf import settings

from approvals.audit import verification
from approvals.base.commands import Subcommands
from approvals.base.errors import Problem
from assistant.identity import secrets
from assistant.upkeep.backup import creating, restoring


class Command(Subcommands):
    help = "Back the whole installation up into one file, or restore it, on SQLite or PostgreSQL."
    requires_schema = False

    def add_verbs(self) -> None:
        create = self.verb("create", self.create)
        create.add_argument("file", type=Path)
        create.add_argument("--without-keys", action="store_true", help="leave the keys out; you keep them elsewhere")
        restore = self.verb("restore", self.restore)
        restore.add_argument("file", type=Path)
        restore.add_argument(
            "--move",
            action="store_true",
            help="Deputy has not run since the backup, so open approvals stay as they are",
        )

    def create(self, file: Path, without_keys: bool, **options: Any) -> None:
        """Write the database, the artifacts and the keys to a zip file. Deputy may be running."""
        creating.require_users()
        self.require_schema()
        made = creating.create(file, with_keys=not without_keys)
        people = made.rows["identity_user"]
        self.stdout.write(f"Wrote {file}. Users: {people}. Rows: {sum(made.rows.values())}.")
        self.stdout.write(
            "Restoring it needs DEPUTY_AUDIT_KEY, any DEPUTY_AUDIT_OLD_KEYS and DEPUTY_VAULT_KEYS, which are not in it."
            if without_keys
            else "It holds the keys that open everybody's tokens. Keep it as you would a password."
        )
        if missing := made.missing_files:
            raise Problem(
                f"The backup is kept, but lacks coding tasks' files: {len(missing)}, such as {missing[0]}. "
                f"Check that {settings.DEPUTY_DATA_DIR / 'artifacts'} is the folder that the workers write to."
            )

    def restore(self, file: Path, move: bool, **options: Any) -> None:
        """Fill a new, stopped installation from a backup, then check its audit log and its vault."""
        made = restoring.restore(file, moving=move)
        self.stdout.write(f"Restored the backup of {made.made_at.isoformat(timespec='seconds')}.")
        entries, _head = verification.verify()
        self.stdout.write(f"The audit log is intact. Entries: {entries}.")
        readable, stored = secrets.count_readable()
        if readable < stored:
            raise Problem(f"No key opens {stored - readable} of {stored} stored values. See `deputy doctor`.")
        self.stdout.write(f"The keys open every stored value ({stored}).")
