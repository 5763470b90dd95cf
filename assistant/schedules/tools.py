"""Making and deleting a schedule are guarded: a planted one would go on working long after its chat."""

from typing import Annotated, Any
from uuid import UUID

from django.conf import settings
from django.http import Http404
from django.utils import translation
from django.utils.translation import gettext_noop as _

from approvals.base.phrases import phrase
from approvals.preview import Fact, Preview
from assistant.agent import provenance
from assistant.integrations.replies import compact
from assistant.integrations.times import local
from assistant.schedules import actions, times
from assistant.schedules.access import access_schedule
from assistant.schedules.models import Schedule
from assistant.tools import NO_SOURCE, Args, Context, GuardedTool, ReadTool, Result, ThingKind, ToolError

SCHEDULE = ThingKind("s", "a schedule", "list_schedules")
NAME, WHEN, NEXT = _("Name"), _("When"), _("Next times")
DELETED = phrase("The schedule is deleted.")


class CreateSchedule(Args):
    """Run a prompt at recurring times, each time in a new chat. cron is 'minute hour day month weekday'."""

    prompt: str
    cron: str
    name: str = ""


class ListSchedules(Args):
    """List the user's schedules of recurring prompts."""


class DeleteSchedule(Args):
    """Delete a schedule."""

    schedule_id: Annotated[str, SCHEDULE]


def preview_create(context: Context, args: CreateSchedule) -> Preview:
    schedule = _proposed(context, args)
    actions.check_room(context.user)
    if Schedule.objects.filter(user=context.user, prompt=schedule.prompt, cron=schedule.cron).exists():
        raise ToolError(phrase("That schedule exists already."))
    coming = [at.astimezone(schedule.zone) for at in times.coming(schedule.cron, schedule.zone, 3)]
    next_times = [Fact(label=NEXT, value=f"{at:%Y-%m-%d %H:%M}", kind="time") for at in coming]
    return _card(context, schedule, _("Make a schedule"), _("Scheduled"), next_times)


def create(context: Context, args: CreateSchedule) -> Result:
    schedule = _proposed(context, args)
    schedule.pk = UUID(context.approval_id)  # By which `was_created` finds it.
    if context.approved and context.conversation_id:
        schedule.untyped = provenance.untyped(schedule.prompt, context.approved, context.conversation_id)
    return Result(_summary(actions.store(schedule)), [NO_SOURCE])


def was_created(context: Context, args: CreateSchedule) -> Result | None:
    schedule = Schedule.objects.filter(pk=context.approval_id).first()
    return Result(_summary(schedule), [NO_SOURCE]) if schedule else None


def list_schedules(context: Context, args: ListSchedules) -> dict[str, Any]:
    listed = Schedule.objects.filter(user=context.user)
    return {"schedules": [_summary(each) | {"prompt": each.request[:1000]} for each in listed]}


def preview_delete(context: Context, args: DeleteSchedule) -> Preview:
    return _card(context, _find(context, args), _("Delete a schedule"), _("Deleted"), [])


def delete(context: Context, args: DeleteSchedule) -> str:
    actions.delete(_find(context, args), context.user)
    return DELETED


def was_deleted(context: Context, args: DeleteSchedule) -> str | None:
    return None if Schedule.objects.filter(pk=args.schedule_id).exists() else DELETED


def _proposed(context: Context, args: CreateSchedule) -> Schedule:
    return actions.check(Schedule(user=context.user, prompt=args.prompt, cron=args.cron, name=args.name))


def _find(context: Context, args: DeleteSchedule) -> Schedule:
    try:
        return access_schedule(context.user, args.schedule_id)
    except Http404:
        raise ToolError("There is no such schedule. list_schedules gives their ids.") from None


def _card(context: Context, schedule: Schedule, title: str, done: str, next_times: list[Fact]) -> Preview:
    bound = {"cron": schedule.cron, "zone": schedule.zone_name}
    with translation.override(context.user.last_language):
        name = Fact(label=NAME, value=schedule.title, quoted=True)
        when = [Fact(label=WHEN, value=f"{times.in_words(schedule.cron)} ({schedule.zone_name})"), *next_times]
        prompt = schedule.request
    if context.approved and context.approved.bound == bound:  # That time passes is no reason to ask again.
        when = [fact for fact in context.approved.facts if fact.label in (WHEN, NEXT)]
    if not next_times:  # The text of a schedule that ends is only there to tell which one it is.
        return Preview(
            title=title, facts=(name, *when, Fact(label=_("Prompt"), value=prompt, quoted=True)), bound=bound, done=done
        )
    return Preview(title=title, facts=(name, *when), body=prompt, bound=bound, done=done)


def _summary(schedule: Schedule) -> dict[str, Any]:
    thing = SCHEDULE(str(schedule.pk), schedule.title, settings.DEPUTY_BASE_URL + schedule.get_absolute_url())
    return {"id": thing, "name": schedule.title, "when": times.in_words(schedule.cron)} | compact(
        next=schedule.next_at and local(schedule.next_at, schedule.zone),
        paused=schedule.paused and (schedule.pause_reason or True),
    )


TOOLS = [
    GuardedTool(
        name=actions.CREATE,
        label=_("Make a schedule"),
        args=CreateSchedule,
        preview=preview_create,
        perform=create,
        reconcile=was_created,
        asked_with=r"schedul|\bevery\b|\beach\b|daily|weekly|monthly|hourly|days\b|regularly|每|定时|定期",
        example=_("Every Friday at 16:00, write my weekly report"),
    ),
    ReadTool(name="list_schedules", label=_("List schedules"), args=ListSchedules, run=list_schedules),
    GuardedTool(
        name="delete_schedule",
        label=_("Delete a schedule"),
        args=DeleteSchedule,
        preview=preview_delete,
        perform=delete,
        reconcile=was_deleted,
        asked_with=r"delet|remov|cancel|stop|\bend\b|no longer|删|取消|停|不再",
    ),
]
