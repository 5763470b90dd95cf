"""Changing the rules and the switches. `by` is None for an operator's command."""

from typing import Any

from celery import signature

from approvals.audit import actions as audit
from approvals.base.queue import enqueue
from approvals.models import Rule, Switches


@audit.atomic()
def save_rule(rule: Rule, by: Any = None) -> Rule:
    rule.full_clean()
    before = Rule.objects.filter(pk=rule.pk).first() if rule.pk else None
    rule.save()
    if before:
        audit.record("rule.changed", actor=by, target=rule, before=before.summary(), **rule.summary())
    else:
        audit.record("rule.added", actor=by, target=rule, **rule.summary())
    return rule


@audit.atomic()
def remove_rule(rule: Rule, by: Any = None) -> None:
    audit.record("rule.removed", actor=by, target=rule, **rule.summary())
    rule.delete()


def set_stopped(stopped: bool, by: Any = None) -> bool:
    """Gives whether that changed anything."""
    return _flip("stopped", stopped, "policy.stopped" if stopped else "policy.resumed", by)


def set_self_approval(allowed: bool, by: Any = None) -> bool:
    return _flip("self_approval", allowed, f"policy.self_approval_{'on' if allowed else 'off'}", by)


@audit.atomic()
def _flip(switch: str, value: bool, event: str, by: Any) -> bool:
    Switches.objects.get_or_create(pk=1)
    if not Switches.objects.filter(pk=1, **{switch: not value}).update(**{switch: value}):
        return False
    audit.record(event, actor=by)
    enqueue(signature("approvals.tasks.reconsider_all"))
    return True


def note_role_change() -> None:
    """For whoever changes who is active, an admin or in a group. Requests follow after the commit."""
    enqueue(signature("approvals.tasks.reconsider_approvers"))
