from typing import Any

from django.core.exceptions import ValidationError

from approvals import actions, owners, quorum, rules, standing
from approvals.base.commands import Subcommands
from approvals.base.errors import Invalid, Problem
from approvals.base.groups import require_group
from approvals.models import DEFAULT_EXPIRY, LONGEST_PERMISSION, USES_OF_A_PERMISSION, Rule, StandingRule, Switches
from approvals.preview import Mark

OPTIONS = {"pattern": "PATTERN", "quorum": "--quorum", "expires_seconds": "--expires", "name": "--name"}
OPTIONS |= {"longest_seconds": "--max", "most_uses": "--uses"}


def _naming_options(error: ValidationError) -> Invalid:
    return Invalid(" ".join(f"{OPTIONS.get(name, name)}: {faults[0]}" for name, faults in error.message_dict.items()))


class Command(Subcommands):
    help = "Say who decides which actions, or stop them all."

    def add_verbs(self) -> None:
        add = self.verb("add", self.add)
        add.add_argument("pattern", help="a glob on the action's name, such as 'github_*'; or kind:NAME")
        add.add_argument("--decider", required=True, help="requester, manager, admins, group:NAME or deny")
        add.add_argument("--for", dest="team", metavar="GROUP", help="only for the requests of this group's members")
        add.add_argument("--name", default="", help="what cards call the rule")
        add.add_argument("--quorum", type=int, default=1, help="how many of them must approve")
        add.add_argument("--when", type=str.lower, choices=[mark.value for mark in Mark], help="only with this mark")
        add.add_argument("--expires", type=int, default=int(DEFAULT_EXPIRY.total_seconds()), metavar="SECONDS")
        self.verb("list", self.list_rules, lists=True)
        self.verb("actions", self.list_actions, lists=True)
        self.verb("remove", self.remove).add_argument("rule", help="its id, or its pattern if no other rule has it")
        self.verb("stop", self.stop)
        self.verb("resume", self.resume)
        self.verb("self-approval", self.self_approval).add_argument("state", choices=["on", "off"])
        permits = self.verb("standing", self.standing_rules, lists=True)
        permits.add_argument("change", choices=["allow", "deny", "list"])
        permits.add_argument("pattern", nargs="?", default="", help="with allow and deny: a glob on the action's name")
        longest = int(LONGEST_PERMISSION.total_seconds())
        permits.add_argument("--max", type=int, default=longest, metavar="SECONDS", dest="longest")
        permits.add_argument("--uses", type=int, default=USES_OF_A_PERMISSION, help="how often one can be used")

    def add(
        self,
        pattern: str,
        decider: str,
        quorum: int,
        when: str | None,
        expires: int,
        team: str | None,
        name: str,
        **options: Any,
    ) -> None:
        """Add a rule."""
        kind, group = rules.parse_decider(decider)
        rule = Rule(
            pattern=pattern.strip(), mark=when or "", decider=kind, group=group, quorum=quorum, expires_seconds=expires
        )
        rule.name, rule.for_group = name.strip(), None if team is None else require_group(team)
        try:
            actions.save_rule(rule)
        except ValidationError as error:
            raise _naming_options(error) from None
        self.stdout.write(f"Added rule {rule.pk} ({rule}).")
        if warning := rules.warning(rule):
            self.stderr.write(f"Warning: {warning}")

    def list_rules(self, as_json: bool, **options: Any) -> None:
        """Show the rules."""
        rows = [
            {"id": rule.pk, **rule.summary(), "warning": rules.warning(rule)}
            for rule in Rule.objects.select_related("group", "for_group")
        ]
        self.show(rows, as_json=as_json, empty="No rules. `deputy policy actions` shows who then decides.")
        switches = Switches.current()
        if switches.stopped and not as_json:
            self.stdout.write("All guarded actions are stopped. `deputy policy resume` ends that.")
        if switches.self_approval and not as_json:
            self.stdout.write("The only admin may approve their own requests.")

    def list_actions(self, as_json: bool, **options: Any) -> None:
        """Show what a rule can name, and who decides it when no rule matches."""
        rows = (
            {"action": action.name, "kind": action.kind, "default_decider": action.decider if action.guarded else None}
            for action in owners.declared_actions()
        )
        self.show(rows, as_json=as_json, empty="There are no actions.")

    def remove(self, rule: str, **options: Any) -> None:
        """Remove a rule."""
        found = [each for each in Rule.objects.all() if rule.strip() in (str(each.pk), each.pattern)]
        if not found:
            raise Problem(f"There is no rule {rule!r}. `deputy policy list` shows the ids.")
        if len(found) > 1:
            raise Problem(f"Several rules fit {rule!r}. Give one id: {', '.join(str(each.pk) for each in found)}.")
        description = f"{found[0].pk} ({found[0]})"
        actions.remove_rule(found[0])
        self.stdout.write(f"Removed rule {description}.")

    def standing_rules(self, change: str, pattern: str, longest: int, uses: int, as_json: bool, **options: Any) -> None:
        """Say which actions people may permit beforehand. Of the rules that name an action, the newest holds."""
        if change == "list":
            rows = [rule.summary() for rule in StandingRule.objects.all()]
            return self.show(rows, as_json=as_json, empty="No action can be permitted beforehand.")
        rule = StandingRule(pattern=pattern.strip(), allowed=change == "allow", longest_seconds=longest, most_uses=uses)
        try:
            actions.save_standing_rule(rule)
        except ValidationError as error:
            raise _naming_options(error) from None
        self.stdout.write(f"Standing permissions for {rule}.")
        if warning := standing.warning(rule):
            self.stderr.write(f"Warning: {warning}")

    def stop(self, **options: Any) -> None:
        """Refuse every guarded action that has not started yet, approved or not."""
        self.stdout.write("All guarded actions are stopped." if actions.set_stopped(True) else "Already stopped.")

    def resume(self, **options: Any) -> None:
        """Allow guarded actions again."""
        self.stdout.write("Guarded actions can run again." if actions.set_stopped(False) else "Nothing was stopped.")

    def self_approval(self, state: str, **options: Any) -> None:
        """Let the only admin approve their own requests, or stop that."""
        actions.set_self_approval(state == "on")
        self.stdout.write(f"Self-approval is {state}.")
        if state == "on" and quorum.admins().count() > 1:
            self.stderr.write("Warning: it has no effect while there is more than one admin.")
