from typing import Any

from django.contrib.auth.models import Group
from django.db.models import Count, Q

from approvals.audit import actions as audit
from approvals.base.commands import Subcommands
from approvals.base.errors import Invalid
from approvals.base.groups import require_group
from assistant.identity import access, groups, provisioning
from assistant.identity.models import GroupProfile


class Command(Subcommands):
    help = "Add and list groups, let one grant a role, or let it follow an Entra group."

    def add_verbs(self) -> None:
        for verb in (self.verb("add", self.add), self.verb("set", self.change)):
            verb.add_argument("name")
            verb.add_argument("--role", choices=[*GroupProfile.Role.values, "none"], help="what its members become")
            verb.add_argument("--object-id", help='of the Entra group that it follows at each sign-in; "" for none')
        self.verb("list", self.show_all, lists=True)

    @audit.atomic()
    def add(self, name: str, **given: Any) -> None:
        """Add a group."""
        self.change(groups.add(name).name, **given)

    @audit.atomic()
    def change(self, name: str, role: str | None, object_id: str | None, **_: Any) -> None:
        """Change the role that a group grants, or the Entra group that it follows."""
        access.lock_admins(None)
        group = require_group(name)
        if object_id and not provisioning.as_object_id(object_id.strip()):
            raise Invalid(f"{object_id!r} is not an object id. Copy it from the group's page in Entra.")
        profile = groups.profile_of(group)
        role = profile.role if role is None else role.replace("none", "")
        followed = profile.object_id if object_id is None else provisioning.as_object_id(object_id.strip())
        groups.change(group, role=role, object_id=followed, members=groups.members_by_hand(group))
        self.stdout.write(
            f"{group.name} grants {f'the {role}' if role else 'no'} role. Object id: {followed or 'none'}."
        )

    def show_all(self, as_json: bool, **_: Any) -> None:
        """List the groups."""
        counted = Group.objects.select_related("profile").annotate(active=Count("user", Q(user__is_active=True)))
        rows = (
            {
                "name": group.name,
                "members": group.active,
                "role": profile.role,
                "kept_by": profile.kept_by,
                "object_id": profile.object_id,
            }
            for group in counted.order_by("name")
            for profile in [groups.profile_of(group)]
        )
        self.show(rows, as_json=as_json, empty="There are no groups.")
