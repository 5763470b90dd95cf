from functools import partial

from django.utils.translation import gettext_noop

from assistant.integrations.calendar import changing, free_time, reading
from assistant.integrations.graph import DELEGATES
from assistant.tools import GuardedTool, ReadTool, Tool

read_tool = partial(ReadTool, provider="microsoft", scopes={"Calendars.Read"})
# An invitation is mail, and so is each change to one.
changing_tool = partial(
    GuardedTool, provider="microsoft", scopes={"Calendars.ReadWrite"}, one_request=True, kind="sends_mail"
)

TOOLS: list[Tool] = [
    read_tool(
        name="list_calendar_events",
        label=gettext_noop("List events"),
        example=gettext_noop("What is on my calendar today?"),
        args=reading.ListCalendarEvents,
        run=reading.list_events,
    ),
    read_tool(
        name="get_calendar_event",
        label=gettext_noop("Read an event"),
        args=reading.GetCalendarEvent,
        run=reading.get_event,
    ),
    read_tool(
        name="search_calendar_events",
        label=gettext_noop("Search the calendar"),
        args=reading.SearchCalendarEvents,
        run=reading.search_events,
    ),
    read_tool(
        name="find_free_time",
        label=gettext_noop("Find a time"),
        args=free_time.FindFreeTime,
        run=free_time.find_free_time,
    ),
    changing_tool(
        name="create_calendar_event",
        label=gettext_noop("Create an event"),
        args=changing.CreateCalendarEvent,
        preview=changing.preview_create,
        perform=changing.create,
        reconcile=changing.find_created,
        asked_with=(
            r"book|schedul|invit|set up|arrange|creat|\badd\b|\bput\b"
            r"|block|find .{0,20}(time|slot)|约|安排|邀请|订|创建|加"
        ),
    ),
    changing_tool(
        name="update_calendar_event",
        label=gettext_noop("Change an event"),
        args=changing.UpdateCalendarEvent,
        preview=changing.preview_update,
        perform=changing.update,
        reconcile=changing.find_updated,
        asked_with=(
            r"mov(e|ing)|reschedul|chang|push|postpon|shift|renam|\badd\b"
            r"|invit|remov|take .{0,30}off|updat|make it|改|挪|推|移|加|换"
        ),
    ),
    changing_tool(
        name="cancel_calendar_event",
        label=gettext_noop("Cancel an event"),
        args=changing.CancelCalendarEvent,
        preview=changing.preview_cancel,
        perform=changing.cancel,
        reconcile=changing.find_cancelled,
        asked_with=r"cancel|call .{0,30}off|delet|remov|drop|clear|取消|删",
    ),
    changing_tool(
        name="respond_to_event",
        label=gettext_noop("Answer an invitation"),
        args=changing.RespondToEvent,
        preview=changing.preview_response,
        perform=changing.respond,
        reconcile=changing.find_response,
        asked_with=DELEGATES
        + r"|accept|declin|tentativ|rsvp|respond|answer|say (yes|no)|turn .{0,30}down|attend|接受|拒绝|暂定|参加",
    ),
]
