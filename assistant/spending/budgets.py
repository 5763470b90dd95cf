"""Which monthly budgets hold for a person, and how much of each is used."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal

from django.db.models import QuerySet, Sum

from approvals.base.money import money
from approvals.base.phrases import phrase
from assistant import small_reads
from assistant.chat import notes, usage
from assistant.chat.models import Usage, UsageGroup
from assistant.identity.models import User
from assistant.spending.models import Budget, Scope

WARN_AT = Decimal("0.8")
PRECEDENCE = [Scope.EACH_PERSON, Scope.EACH_MEMBER, Scope.PERSON]


@dataclass(frozen=True)
class Standing:
    """How much of a budget is used this month: by one person, or by all who share it."""

    budget: Budget
    spent: Decimal
    user: User | None = None

    @property
    def used_up(self) -> bool:
        return self.spent >= self.budget.amount

    @property
    def low(self) -> bool:
        return self.spent >= self.budget.amount * WARN_AT

    @property
    def percent(self) -> int:
        """Rounded down, so that 100 means used up."""
        return int(100 * self.spent / self.budget.amount) if self.budget.amount else 100

    @property
    def name(self) -> str:
        return str(self.user or self.budget)


def month() -> date:
    return usage.today().replace(day=1)


def next_month() -> date:
    return (month() + timedelta(days=31)).replace(day=1)


def of(user: User) -> list[Standing]:
    """The person's own budget, and those that they share. Without any, this is one small read."""
    budgets = [
        Budget(scope=row["scope"], amount=Decimal(row["amount"]), group_id=row["group_id"] and int(row["group_id"]))
        for row in small_reads.read("budgets", user)
    ]
    own = _own(budgets)
    return ([Standing(own, spent_by(user), user)] if own else []) + _shared(budgets)


def of_everyone() -> list[Standing]:
    """Every shared budget, and the own budget of everyone who has used a model this month. The fullest come first."""
    if not (budgets := list(Budget.objects.select_related("user", "group"))):
        return []
    standings, groups = _shared(budgets), defaultdict(set)
    for user_id, group_id in User.objects.values_list("pk", "groups"):
        groups[user_id].add(group_id)
    people = User.objects.filter(is_active=True, usage__day__gte=month()).annotate(spent=Sum("usage__cost"))
    for user in people:
        covering = [b for b in budgets if b.user_id in (None, user.pk) and b.group_id in {None, *groups[user.pk]}]
        if own := _own(covering):
            standings.append(Standing(own, _exact(user.spent), user))
    return sorted(standings, key=lambda standing: (-standing.percent, standing.name))


def spent_by(user: User) -> Decimal:
    return _sum(Usage.objects.filter(user=user))


def spent_by_everyone() -> Decimal:
    return _sum(Usage.objects.all())


def refusal(user: User, standings: list[Standing]) -> str:
    """Why the model may not be asked for this person now, or "" if it may."""
    if not (budget := next((standing.budget for standing in standings if standing.used_up), None)):
        return usage.refusal(user.pk)
    amount = money(budget.amount)
    if budget.scope == Scope.GROUP:
        cause = phrase(
            "The group %(group)s has used its monthly budget of %(amount)s.", group=budget.group, amount=amount
        )
    elif budget.scope == Scope.EVERYONE:
        cause = phrase("The organisation has used its monthly budget of %(amount)s.", amount=amount)
    else:
        cause = phrase("You have used your monthly budget of %(amount)s.", amount=amount)
    if not budget.amount:
        return phrase("%(cause)s An admin can raise it.", cause=cause)
    return phrase("%(cause)s It starts again on %(day)s (UTC). An admin can raise it.", cause=cause, day=next_month())


def warnings(standings: list[Standing], more: Decimal) -> set[str]:
    """The notes for an answer that has cost `more`."""
    low = (standing for standing in standings if replace(standing, spent=standing.spent + more).low)
    return {notes.SHARED_BUDGET_LOW if standing.budget.is_shared else notes.BUDGET_LOW for standing in low}


def _own(covering: list[Budget]) -> Budget | None:
    own = [budget for budget in covering if not budget.is_shared]
    return max(own, key=lambda budget: (PRECEDENCE.index(Scope(budget.scope)), budget.amount), default=None)


def _shared(budgets: list[Budget]) -> list[Standing]:
    by_group = {budget.group_id: budget for budget in budgets if budget.group_id and budget.scope == Scope.GROUP}
    rows = UsageGroup.objects.filter(group_id__in=by_group, day__gte=month())
    spent = dict(rows.values_list("group_id").annotate(Sum("usage__cost"))) if by_group else {}
    standings = [Standing(budget, _exact(spent.get(pk, Decimal(0)))) for pk, budget in by_group.items()]
    return standings + [Standing(b, spent_by_everyone()) for b in budgets if b.scope == Scope.EVERYONE]


def _sum(rows: QuerySet[Usage]) -> Decimal:
    return _exact(rows.filter(day__gte=month()).aggregate(all=Sum("cost", default=0))["all"])


def _exact(cost: Decimal) -> Decimal:
    return round(cost, 8)  # SQLite adds in floating point.
