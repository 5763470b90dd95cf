"""Making, changing and ending schedules. The audit log learns when one fires, never what it asks."""

from typing import Any

from django.http import Http404

from approvals import rules
from approvals.audit import actions as audit
from approvals.base.errors import Conflict, Forbidden, Invalid
from approvals.base.phrases import phrase
from approvals.base.text import storable
from approvals.models import Decider
from assistant.chat.actions import title_from
from assistant.identity.access import lock_active
from assistant.identity.models import User
from assistant.schedules import times
from assistant.schedules.models import LONGEST_NAME, LONGEST_PROMPT, MOST_SCHEDULES, Schedule

CREATE = "create_schedule"  # The tool's name, by which rules know the making of a schedule.


def check(schedule: Schedule) -> Schedule:
    """Tidy what a person or a model gave, or refuse it with the cause."""
    schedule.prompt = storable(schedule.prompt).replace("\r\n", "\n").strip()
    if not (schedule.prompt or schedule.is_today):
        raise Invalid(phrase("Say what the schedule should do."))
    if len(schedule.prompt) > LONGEST_PROMPT:
        raise Invalid(phrase("A prompt can have at most %(limit)s characters.", limit=f"{LONGEST_PROMPT:,}"))
    schedule.name = " ".join(storable(schedule.name).split()) or (
        "" if schedule.is_today else title_from(schedule.prompt)
    )
    if len(schedule.name) > LONGEST_NAME:
        raise Invalid(phrase("A name can have at most %(limit)s characters.", limit=LONGEST_NAME))
    schedule.cron = times.clean_cron(schedule.cron)
    schedule.zone_name = times.clean_zone(schedule.zone_name or schedule.user.zone.key)
    return schedule


def check_room(user: User) -> None:
    if Schedule.objects.filter(user=user, is_today=False).count() >= MOST_SCHEDULES:
        full = phrase("You have %(limit)s schedules, which is the most. Delete one first.", limit=MOST_SCHEDULES)
        raise Conflict(full, code="too_many_schedules")


def require_own_decision(user: User) -> None:
    """The page and the API make a schedule with no card, so they are closed where a rule wants more than that."""
    if refusal := rules.refusal(CREATE, user=user):
        raise rules.Refused(refusal)
    if any(rule.decider != Decider.REQUESTER for rule in rules.matching(CREATE, user=user)):
        raise Forbidden(phrase("A rule has others approve your schedules. Ask for this one in a chat."), code="refused")


def create(user: User, **fields: Any) -> Schedule:
    require_own_decision(user)
    return store(Schedule(user=user, **fields))


@audit.atomic()
def store(schedule: Schedule) -> Schedule:
    """For a new schedule that has been decided on."""
    lock_active(check(schedule).user)
    if not schedule.is_today:
        check_room(schedule.user)
    elif Schedule.objects.filter(user=schedule.user, is_today=True).exists():
        raise Conflict(phrase("Today is switched on already."))
    schedule.next_at = times.next_time(schedule.cron, schedule.zone)
    schedule.save(force_insert=True)
    _record("schedule.created", schedule, schedule.user)
    return schedule


@audit.atomic()
def change(schedule: Schedule, paused: bool | None = None, **fields: Any) -> Schedule:
    row = locked(schedule)
    before = {name: getattr(row, name) for name in ("prompt", "cron", "zone_name")}
    vars(row).update(fields)
    check(row)
    changed = {name for name, value in before.items() if getattr(row, name) != value}
    if changed:
        require_own_decision(row.user)
    if paused:
        row.next_at, row.paused_for = None, ""
    elif paused is not None and row.paused:
        _resume(row)
    elif changed - {"prompt"} and not row.paused:
        row.next_at = times.next_time(row.cron, row.zone)
    row.save()
    _record("schedule.paused" if paused else "schedule.changed", row, row.user)
    return row


def pause_for_trouble(row: Schedule, reason: str, provider: str = "") -> None:
    """The caller holds the row. With a `provider`, connecting that resumes it."""
    if not row.paused:
        row.next_at, row.pause_reason, row.paused_for = None, reason, provider
        _record("schedule.paused", row, None, cause="connection" if provider else "failures")


@audit.atomic()
def resume_after_connecting(user: User, provider: str, for_run: str = "") -> None:
    for row in Schedule.objects.filter(user=user, paused_for=provider).select_for_update(no_key=True):
        _resume(row)
        row.save()
        _record("schedule.changed", row, None)


@audit.atomic()
def delete(schedule: Schedule, by: User | None) -> None:
    """Its chats stay, and so do the cards in them."""
    if Schedule.objects.filter(pk=schedule.pk).select_for_update().first():
        _record("schedule.deleted", schedule, by)
        Schedule.objects.filter(pk=schedule.pk).delete()


def delete_all_of(user: User, by: User | None = None) -> None:
    for schedule in Schedule.objects.filter(user=user):
        delete(schedule, by)


def locked(schedule: Schedule) -> Schedule:
    """As it stands now. Its lock comes before that of a conversation."""
    if row := Schedule.objects.filter(pk=schedule.pk).select_for_update(no_key=True).first():
        return row
    raise Http404("There is no such schedule.")


def _resume(row: Schedule) -> None:
    row.next_at, row.pause_reason, row.paused_for, row.failures = times.next_time(row.cron, row.zone), "", "", 0


def _record(event: str, row: Schedule, by: User | None, **data: Any) -> None:
    audit.record(event, actor=by, subject=row.user, target=row, cron=row.cron, zone=row.zone_name, **data)
