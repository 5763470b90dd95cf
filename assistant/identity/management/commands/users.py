from typing import Any

from approvals.audit import actions as audit
from approvals.base.commands import Subcommands
from approvals.base.errors import Invalid
from approvals.base.groups import find_group
from assistant.identity import access, actions, groups, links, roles
from assistant.identity.models import User
from assistant.identity.sign_in.actions import free_methods


class Command(Subcommands):
    help = "Add, invite, list and offboard people."

    def add_verbs(self) -> None:
        add = self.verb("add", self.add)
        add.add_argument("name")
        add.add_argument("--email", default="")
        add.add_argument("--full-name", default="")
        add.add_argument("--admin", action="store_true")
        add.add_argument("--group", action="append", default=[], help="created if it is new; may be repeated")
        add.add_argument("--timezone", default="", help="such as Europe/Paris (default: their browser's)")
        add.add_argument("--manager", default="", metavar="NAME")
        self.verb("list", self.show_all, lists=True)
        change = self.verb("roles", self.roles)
        change.add_argument("name")
        change.add_argument("--admin", choices=["yes", "no"])
        change.add_argument("--join", action="append", default=[], metavar="GROUP")
        change.add_argument("--leave", action="append", default=[], metavar="GROUP")
        change.add_argument("--manager", metavar="NAME", help='"" for none')
        for method in (self.link, self.offboard, self.reinstate, self.free):
            self.verb(method.__name__, method).add_argument("name")

    def add(self, name: str, full_name: str, group: Any, manager: str, **given: Any) -> None:
        """Add a person."""
        facts = {field: given[field] for field in ("email", "admin", "timezone")}
        boss = self.find_user(manager) if manager else None
        user = actions.add_user(name, name=full_name, groups=group, manager=boss, **facts)
        self.stdout.write(f"Added {user.username}. `deputy users link {user.username}` prints a link to sign in with.")

    def show_all(self, as_json: bool, **_: Any) -> None:
        """List everyone."""
        people: Any = User.objects.order_by("username").prefetch_related(
            "groups", "manager", "provisioned", "socialaccount_set"
        )
        rows = (
            {
                "name": user.username,
                "full_name": user.get_full_name(),
                "email": user.email,
                "active": user.is_active,
                "admin": user.is_superuser,
                "groups": sorted(group.name for group in user.groups.all()),
                "manager": user.manager and user.manager.username,
                "timezone": user.timezone,
                "signs_in_with": sorted(account.provider for account in user.socialaccount_set.all()),
                "provisioned": user.is_provisioned,
                "last_sign_in": user.last_login,
            }
            for user in people
        )
        self.show(rows, as_json=as_json, empty="There is nobody yet. Add someone with `deputy users add NAME`.")

    @audit.atomic()
    def roles(self, name: str, admin: str | None, join: Any, leave: Any, manager: str | None, **_: Any) -> None:
        """Change a person's groups, their manager, or whether they are an admin."""
        access.lock_admins(None)  # What this leaves as it is must be read after any other change has ended.
        user = self.find_user(name)
        hand, leaving = roles.by_hand(user), set(map(find_group, leave))
        if not leaving <= roles.held(user).groups:
            raise Invalid(f"{user.username} is not in every group that --leave names.")
        joined = frozenset(group for group in {*hand.groups, *map(groups.named, join)} if group not in leaving)
        actions.set_roles(user, admin=hand.admin if admin is None else admin == "yes", groups=joined)
        user.refresh_from_db()
        held = roles.held(user)
        if held.groups & leaving or (admin == "no" and held.admin):
            raise Invalid(f"{user.username} has that from the directory or through a group. Change it there.")
        if manager is not None:
            actions.set_manager(user, self.find_user(manager) if manager else None)
        listed = ", ".join(held.summary()["groups"]) or "none"
        self.stdout.write(f"{user.username} is {'an' if user.is_superuser else 'no'} admin. Groups: {listed}.")

    def link(self, name: str, **_: Any) -> None:
        """Print a one-time sign-in link. Their earlier links stop working."""
        user = self.find_user(name)
        link = links.sign_in_link(user)
        self.stdout.write(f"Whoever opens this link first is signed in as {user.username}:\n{link}")

    def offboard(self, name: str, **_: Any) -> None:
        """End a person's sessions, keys, connections and open work. Their history stays."""
        user = self.find_user(name)
        unrevoked = actions.shut_out(user)
        self.stdout.write(f"Offboarded {user.username}.")
        if unrevoked:
            self.stdout.write(f"Tokens deleted here, but not revoked at the provider: {', '.join(unrevoked)}.")

    def reinstate(self, name: str, **_: Any) -> None:
        """Let an offboarded person sign in again."""
        user = self.find_user(name)
        actions.reinstate(user)
        self.stdout.write(f"{user.username} can sign in again.")

    def free(self, name: str, **_: Any) -> None:
        """Part an offboarded person from their Microsoft and GitHub accounts, so that another user can add them."""
        user = self.find_user(name)
        if freed := free_methods(user):
            self.stdout.write(f"Freed from {user.username}: {', '.join(freed)}.")
            self.stderr.write("Warning: whoever your organisation still vouches for can sign in again, as a new user.")
        else:
            self.stdout.write(f"{user.username} has no sign-in method.")
