"""What the rules ask of a request. Deny wins; otherwise every matching rule must be met, with the shortest expiry."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from difflib import get_close_matches
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import Q, QuerySet
from django.utils.translation import gettext

from approvals import owners, quorum
from approvals.base.errors import Forbidden, Invalid
from approvals.base.groups import require_group
from approvals.base.phrases import phrase
from approvals.models import DEFAULT_EXPIRY, KIND, Approval, Decider, Requirement, Rule, Switches
from approvals.owners import Action
from approvals.preview import Mark

STOPPED = phrase("An admin has stopped all actions for now.")
INACTIVE = phrase("The requester's account is no longer active.")


class Refused(Forbidden):
    code = "refused"


@dataclass(frozen=True)
class Terms:
    needs: list[Requirement]  # beyond the requester's own confirmation
    expiry: timedelta
    rules: list[Rule]  # that matched


def stopped() -> bool:
    return Switches.current().stopped


def _binding(user: Any) -> QuerySet[Rule]:
    """The rules for everyone, and those for the groups of this person, who may be given by their id."""
    groups = Group.objects.filter(user=user) if user else Group.objects.none()
    return Rule.objects.filter(Q(for_group=None) | Q(for_group__in=groups))


def matching(action: str, marks: Iterable[str] = (), kind: str = "", user: Any = None) -> list[Rule]:
    candidates = _binding(user).filter(mark__in=["", *map(str, marks)]).select_related("group", "for_group")
    return [rule for rule in candidates if rule.covers(action, kind)]


def refusal(action: str, marks: Iterable[str] = (), kind: str = "", user: Any = None) -> str:
    """Why a deny rule forbids this action, or "" if none does."""
    return _denial(action, matching(action, marks, kind, user))


def terms(approval: Approval) -> Terms:
    """What today's rules ask of this request. Raises Refused if it cannot be approved at all."""
    if not quorum.people().filter(pk=approval.requester_id).exists():
        raise Refused(INACTIVE)
    if stopped():
        raise Refused(STOPPED)
    matched = matching(approval.action, approval.marks, owners.kind_of(approval), approval.requester_id)
    needs = needs_under(matched, approval)
    if need := quorum.unmeetable(needs, approval.requester_id):
        raise Refused(_too_few(approval, need))
    expiry = min((timedelta(seconds=rule.expires_seconds) for rule in matched), default=DEFAULT_EXPIRY)
    return Terms(needs, expiry if approval.expires_in is None else min(expiry, approval.expires_in), matched)


def needs_under(matched: list[Rule], approval: Approval) -> list[Requirement]:
    """Who must approve, if these are the rules that match. Raises Refused if one of them denies it."""
    found = matched if any(map(_displaces_default, matched)) else [*matched, _default_rule(approval)]
    if denial := _denial(approval.action, found):
        raise Refused(denial)
    admins = Rule(decider=Decider.ADMINS)
    if any(rule.decider == Decider.MANAGER for rule in found) and not quorum.manager_of(approval.requester_id):
        found = [admins if rule.decider == Decider.MANAGER else rule for rule in found]
    return _needs([*found, admins] if approval.escalated else found)


def parse_decider(text: str) -> tuple[Decider, Group | None]:
    kind, colon, name = (part.strip() for part in text.partition(":"))
    kind = kind.lower()
    if kind not in Decider.values or not (name if kind == Decider.GROUP else not colon):
        raise Invalid(f"The decider must be requester, manager, admins, group:NAME or deny, not {text!r}.")
    if not name:
        return Decider(kind), None
    return Decider.GROUP, require_group(name)


def warning(rule: Rule) -> str:
    """What an admin may not have meant by this rule, or ""."""
    declared = owners.declared_actions()
    stops_reading = rule.decider == Decider.DENY and not rule.mark
    reachable = [action for action in declared if action.guarded or stops_reading]
    covered = [action for action in reachable if rule.covers(action.name, action.kind)]
    if not covered:
        reach = _without_effect(rule, declared)
    elif rule.decider == Decider.REQUESTER:
        reach = _loosened(rule, covered)
    else:
        reach = _left_open(rule, covered, declared)
    return " ".join(filter(None, [reach, _for_nobody(rule), _short_of_approvers(rule)]))


def _without_effect(rule: Rule, declared: list[Action]) -> str:
    if any(rule.covers(action.name) for action in declared):
        return gettext("This matches only tools that read. Those ask nobody: a rule can only refuse them outright.")
    names = {action.name for action in declared} | {KIND + action.kind for action in declared if action.kind}
    nothing = gettext("This matches no action that Deputy has now, so it has no effect.")
    if not (close := get_close_matches(rule.pattern.lower(), sorted(names), n=1)):
        return nothing
    return nothing + " " + gettext("Did you mean %(name)s?") % {"name": close[0]}


def _loosened(rule: Rule, covered: list[Action]) -> str:
    names = [each.name for each in covered if each.decider != Decider.REQUESTER and each.name != rule.pattern]
    sentence = gettext("Unless another rule asks for more, this lets requesters approve %(names)s with no admin.")
    return sentence % {"names": ", ".join(names)} if names and not rule.mark else ""


def _left_open(rule: Rule, covered: list[Action], declared: list[Action]) -> str:
    """Actions with the same effect as one that the rule covers, which no rule holds as firmly."""
    kinds = {action.kind for action in covered if action.kind}
    others = Rule.objects.filter(Q(for_group=None) | Q(for_group=rule.for_group), mark__in=["", rule.mark])
    firm = [rule, *(other for other in others if other.pk != rule.pk and _as_firm(other, rule))]
    left = [each for each in declared if each.kind in kinds and not any(r.covers(each.name, each.kind) for r in firm)]
    sentence = gettext("This leaves %(names)s open, with the same effect. To name them all, use %(kinds)s.")
    names, patterns = [each.name for each in left], sorted({KIND + each.kind for each in left})
    return sentence % {"names": ", ".join(names), "kinds": ", ".join(patterns)} if left else ""


def _as_firm(one: Rule, other: Rule) -> bool:
    same_people = (one.decider, one.group_id) == (other.decider, other.group_id)
    return one.decider == Decider.DENY or (same_people and one.quorum >= other.quorum)


def _for_nobody(rule: Rule) -> str:
    if rule.for_group and not quorum.people().filter(groups=rule.for_group).exists():
        return gettext("The group %(group)s has no members, so this holds for nobody.") % {"group": rule.for_group}
    return ""


def _short_of_approvers(rule: Rule) -> str:
    if rule.decider not in (Decider.ADMINS, Decider.GROUP):
        return ""
    members = list(quorum.members(rule).values_list("pk", flat=True)[: rule.quorum + 1])
    numbers = {"needed": rule.quorum, "count": len(members)}
    if len(members) < rule.quorum:
        return (
            gettext("Nobody can satisfy this rule (approvals needed: %(needed)d, people who qualify: %(count)d). "
                    "Requests that match it are refused.")
            % numbers
        )  # fmt: skip
    if rule.for_group and not quorum.members(rule).filter(groups=rule.for_group).exists():
        return ""
    if len(members) == rule.quorum and not (rule.decider == Decider.ADMINS and quorum.may_self_approve(members[0])):
        return gettext("The approvers' own requests are refused: nobody approves their own, and too few others can.")
    return ""


def _displaces_default(rule: Rule) -> bool:
    """A mark must never make things easier. What the assistant reads can raise any of them but `destructive`."""
    return not rule.mark or (rule.mark == Mark.DESTRUCTIVE and rule.decider != Decider.REQUESTER)


def _default_rule(approval: Approval) -> Rule:
    try:
        decider, group = parse_decider(approval.default_decider)
    except Invalid as problem:
        raise Refused(problem.detail) from None
    return Rule(decider=decider, group=group)


def _denial(action: str, found: list[Rule]) -> str:
    for rule in found:
        if rule.decider == Decider.DENY:
            if rule.mark:
                return phrase(
                    "A rule of this installation forbids %(action)s when it is marked %(mark)s.",
                    action=action,
                    mark=rule.mark,
                )
            return phrase("A rule of this installation forbids %(action)s.", action=action)
    return ""


def _needs(found: list[Rule]) -> list[Requirement]:
    largest = {(rule.decider, rule.group): rule.quorum for rule in sorted(found, key=lambda rule: rule.quorum)}
    return [
        Requirement(decider=decider, group=group, group_name=group.name if group else "", quorum=count)
        for (decider, group), count in largest.items()
        if decider != Decider.REQUESTER
    ]


def _too_few(approval: Approval, need: Requirement) -> str:
    """In whole sentences, since only those are translated."""
    action, group, needed = approval.action, need.group_name, need.quorum
    count = quorum.approvers(need, approval.requester_id).count()
    fix = phrase("An admin can add approvers or change the rule.")
    if need.decider == Decider.GROUP:
        return phrase(
            "%(action)s needs approval by %(needed)s of the group %(group)s, "
            "which has %(count)s besides the requester. %(fix)s",
            action=action,
            needed=needed,
            group=group,
            count=count,
            fix=fix,
        )
    if needed > 1:
        return phrase(
            "%(action)s needs approval by %(needed)s admins, and Deputy has %(count)s besides the requester. %(fix)s",
            action=action,
            needed=needed,
            count=count,
            fix=fix,
        )
    fix = phrase(
        "Add another admin, or let the only admin approve their own requests (`deputy policy self-approval on`)."
    )
    return phrase(
        "%(action)s needs approval by the admins, and apart from the requester nobody can give it. %(fix)s",
        action=action,
        fix=fix,
    )
