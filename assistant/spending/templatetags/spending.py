from typing import Any

from django import template

from approvals.base.money import money
from assistant.identity.models import User
from assistant.spending import budgets

register = template.Library()
register.filter(money)


@register.inclusion_tag("spending/own.html")
def own_spending(user: User) -> dict[str, Any]:
    return {"standings": budgets.of(user), "spent": budgets.spent_by(user), "renews": budgets.next_month()}
