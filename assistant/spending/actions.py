"""What an admin can do to the budgets."""

from django.utils.translation import gettext as _

from approvals.audit import actions as audit
from assistant.identity.models import User
from assistant.llm import endpoints
from assistant.spending.models import Budget


@audit.atomic()
def save_budget(budget: Budget, by: User | None = None) -> Budget:
    budget.full_clean()
    budget.save()
    _record("budget.set", budget, by)
    return budget


@audit.atomic()
def remove_budget(budget: Budget, by: User | None = None) -> None:
    _record("budget.removed", budget, by)
    budget.delete()


def unpriced_warning() -> str:
    if names := [row.name for row in endpoints.listed() if not any(endpoints.without_key(row).prices)]:
        return _("These models have no prices, so their use counts against no budget: %(names)s") % {
            "names": ", ".join(names)
        }
    return ""


def _record(event: str, budget: Budget, by: User | None) -> None:
    details = {"scope": budget.scope, "group": str(budget.group or ""), "amount": f"{budget.amount:.2f}"}
    audit.record(event, actor=by, subject=budget.user, target=budget, **details)
