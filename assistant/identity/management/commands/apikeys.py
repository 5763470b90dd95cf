from typing import Any

from approvals.base.commands import Subcommands
from approvals.base.errors import Invalid
from approvals.base.scopes import KEY_SCOPES
from assistant.identity import keys
from assistant.identity.models import ApiKey


class Command(Subcommands):
    help = "Create, list and revoke API keys."

    def add_verbs(self) -> None:
        create = self.verb("create", self.create)
        create.add_argument("name", help="the person as whom the key acts")
        create.add_argument("--scope", action="append", required=True, help=f"{', '.join(KEY_SCOPES)}; may be repeated")
        create.add_argument("--label", default="", help="what the key is for")
        self.verb("list", self.show_all, lists=True).add_argument("name", nargs="?")
        self.verb("revoke", self.revoke).add_argument("key_id", metavar="ID", help="from `apikeys list`")

    def create(self, name: str, scope: Any, label: str, **_: Any) -> None:
        """Print a new key. Only its hash is stored."""
        scopes = [part.strip().lower() for given in scope for part in given.split(",")]
        key, secret = keys.create(self.find_user(name), scopes, label)
        self.stdout.write(f"Key {key.pk} acts as {key.user.username}. It is shown only this once:\n{secret}")

    def show_all(self, name: str | None, as_json: bool, **_: Any) -> None:
        """List the keys that work: everyone's, or one person's."""
        found = self.find_user(name).api_keys if name else ApiKey.objects
        rows = (
            {
                "id": key.pk,
                "user": key.user.username,
                "label": key.name,
                "ends_in": key.hint,
                "scopes": key.scopes,
                "created_at": key.created_at,
                "last_used_at": key.last_used_at,
            }
            for key in found.filter(revoked_at=None).select_related("user")
        )
        self.show(rows, as_json=as_json, empty="There are no keys.")

    def revoke(self, key_id: str, **_: Any) -> None:
        """Revoke a key, named by its id or, if it has leaked, by the key itself."""
        if (key := keys.named(key_id.strip())) is None:
            raise Invalid("There is no such key. `deputy apikeys list` shows the ids.")
        keys.revoke(key)
        self.stdout.write(f"Revoked key {key.pk} of {key.user.username}.")
