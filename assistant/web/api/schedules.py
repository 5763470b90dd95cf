from datetime import datetime
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from ninja import Router, Status
from pydantic import BaseModel, Field

from approvals.base import phrases
from assistant.schedules import actions, firing, models, times
from assistant.schedules.access import access_schedule
from assistant.web.api.access import chatter

router = Router()


class NewSchedule(BaseModel):
    prompt: str
    cron: str = Field(description="Minute, hour, day, month and weekday.", examples=["0 16 * * 5"])
    name: str | None = None
    timezone: str | None = Field(None, description="By default, the person's.", examples=["Europe/Paris"])
    by_mail: bool | None = Field(None, description="Whether to tell the person of each run by mail. True by default.")
    by_feishu: bool | None = None


class ScheduleChange(NewSchedule):
    prompt: str | None = None  # type: ignore[assignment]
    cron: str | None = None  # type: ignore[assignment]
    paused: bool | None = None


class Schedule(BaseModel):
    id: UUID
    name: str
    prompt: str
    cron: str
    timezone: str
    in_words: str
    next_at: datetime | None
    paused: bool
    pause_reason: str = Field(description="Why Deputy paused it. Empty if the person did.")
    by_mail: bool
    by_feishu: bool
    last_run_id: UUID | None
    created_at: datetime


class Schedules(BaseModel):
    items: list[Schedule]


def _fields(body: NewSchedule) -> dict[str, Any]:
    given = body.model_dump(exclude_none=True)
    return {"zone_name" if name == "timezone" else name: value for name, value in given.items()}


def _described(row: models.Schedule) -> dict[str, Any]:
    run = firing.last_run(row)
    return {
        name: getattr(row, name) for name in ("id", "cron", "next_at", "paused", "by_mail", "by_feishu", "created_at")
    } | {
        "name": row.title,
        "prompt": row.request,
        "timezone": row.zone_name,
        "in_words": times.in_words(row.cron),
        "pause_reason": phrases.translated(row.pause_reason),
        "last_run_id": run and run.pk,
    }


@router.get("/api/schedules", response=Schedules)
def list_schedules(request: HttpRequest) -> dict[str, Any]:
    return {"items": list(map(_described, chatter(request).schedules.all()))}


@router.post("/api/schedules", response={201: Schedule})
def create_schedule(request: HttpRequest, body: NewSchedule) -> Status:
    return Status(201, _described(actions.create(chatter(request), **_fields(body))))


@router.get("/api/schedules/{schedule_id}", response=Schedule)
def get_schedule(request: HttpRequest, schedule_id: str) -> dict[str, Any]:
    return _described(access_schedule(chatter(request), schedule_id))


@router.patch("/api/schedules/{schedule_id}", response=Schedule)
def update_schedule(request: HttpRequest, schedule_id: str, body: ScheduleChange) -> dict[str, Any]:
    """Edit, pause or resume."""
    return _described(actions.change(access_schedule(chatter(request), schedule_id), **_fields(body)))


@router.delete("/api/schedules/{schedule_id}", response={204: None})
def delete_schedule(request: HttpRequest, schedule_id: str) -> Status:
    """Its chats stay, and so do the cards in them."""
    user = chatter(request)
    actions.delete(access_schedule(user, schedule_id), user)
    return Status(204, None)


@router.post("/api/schedules/{schedule_id}/run", response=Schedule)
def run_schedule(request: HttpRequest, schedule_id: str) -> dict[str, Any]:
    """Start a run now, which `last_run_id` then names. The next time stays as it is."""
    schedule = access_schedule(chatter(request), schedule_id)
    firing.run_now(schedule)
    return _described(schedule)
