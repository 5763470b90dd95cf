from typing import Any

from django.core.management.base import CommandParser

from approvals.base.commands import Subcommands
from approvals.base.errors import Invalid
from approvals.base.groups import require_group
from approvals.base.money import money
from approvals.base.text import for_terminal
from assistant.spending import actions, budgets
from assistant.spending.models import OF_A_GROUP, Budget, Scope


class Command(Subcommands):
    help = "Set, list and remove monthly budgets."

    def add_verbs(self) -> None:
        _add_scopes(parser := self.verb("set", self.set))
        parser.add_argument("amount", help="in the currency of the models' prices")
        self.verb("list", self.list, lists=True)
        _add_scopes(self.verb("remove", self.remove))

    def set(self, amount: str, **options: Any) -> None:
        """Set a monthly budget, or change its amount."""
        budget = self._named(options)
        budget.amount = amount
        actions.save_budget(budget)
        self.stdout.write(for_terminal(f"{budget}: {money(budget.amount)} a month."))
        if warning := actions.unpriced_warning():
            self.stdout.write(f"Warning: {warning}")

    def list(self, as_json: bool, **options: Any) -> None:
        """List the budgets, each with the most that has been spent against it this month."""
        standings, rows = budgets.of_everyone(), []
        for budget in Budget.objects.select_related("user", "group").order_by("scope", "pk"):
            spent = max((each.spent for each in standings if each.budget == budget), default=0)
            name = budget.user.username if budget.user else str(budget.group or "")
            rows.append({"scope": budget.scope, "name": name, "amount": float(budget.amount), "spent": float(spent)})
        self.show(rows, as_json=as_json, empty="No budget is set. `deputy budgets set` sets one.")

    def remove(self, **options: Any) -> None:
        """Remove a budget."""
        if not (budget := self._named(options)).pk:
            raise Invalid("There is no such budget. `deputy budgets list` shows those that there are.")
        actions.remove_budget(budget)
        self.stdout.write(for_terminal(f"Removed: {budget}."))

    def _named(self, options: dict[str, Any]) -> Budget:
        scope = next(scope for scope in Scope.values if options[scope] is not None)
        key: dict[str, Any] = {"scope": scope, "user": None, "group": None}
        if scope == Scope.PERSON:
            key["user"] = self.find_user(options[scope])
        if scope in OF_A_GROUP:
            key["group"] = require_group(options[scope])
        return Budget.objects.filter(**key).first() or Budget(**key)


def _add_scopes(parser: CommandParser) -> None:
    scopes = parser.add_mutually_exclusive_group(required=True)
    scopes.add_argument("--each-person", action="store_true", default=None, help="for each who has no other")
    scopes.add_argument("--each-member", metavar="GROUP", help="for each member of this group")
    scopes.add_argument("--person", metavar="NAME", help="for this person")
    scopes.add_argument("--group", help="for this group's members together")
    scopes.add_argument("--everyone", action="store_true", default=None, help="for everyone together")
