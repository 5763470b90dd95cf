from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.utils import translation
from hypothesis import given
from hypothesis import strategies as st

from approvals.base.errors import Invalid
from assistant.schedules import times

PARIS = ZoneInfo("Europe/Paris")


def coming(cron, start, count):
    with time_machine.travel(datetime.fromisoformat(start), tick=False):
        return [f"{at.astimezone(UTC):%m-%d %H:%M}" for at in times.coming(cron, PARIS, count)]


def test_a_time_of_day_keeps_its_zone_across_daylight_saving():
    assert coming("0 16 * * 5", "2027-03-25T00:00Z", 2) == ["03-26 15:00", "04-02 14:00"]


def test_a_time_that_the_clock_skips_fires_once_and_so_does_one_that_it_repeats():
    assert coming("30 2 * * *", "2027-03-27T12:00Z", 2) == ["03-28 01:00", "03-29 00:30"]
    assert coming("30 2 * * *", "2027-10-30T12:00Z", 2) == ["10-31 00:30", "11-01 01:30"]
    assert coming("30 2 * * *", "2027-10-31T01:10Z", 1) == ["11-01 01:30"]  # Asked at the second 02:10.


@pytest.mark.parametrize(
    ("cron", "cause"),
    [
        ("* * * * *", "at least 15 minutes apart"),
        ("0,5 9 * * 1", "at least 15 minutes apart"),
        ("0,55 0,23 * * *", "at least 15 minutes apart"),
        ("0 0 30 2 *", "impossible"),
        ("0 25 * * *", "Bad hour"),
        ("*/0 * * * *", "impossible"),
        ("0 0 */31 2 1#5", "no time that will ever come"),
        ("0 0 16 * * 5", "five parts"),
        ("every friday", "five parts"),
        ("² 9 * * *", "five parts"),
    ],
)
def test_an_impossible_or_too_frequent_one_is_refused_with_the_cause(cron, cause):
    with pytest.raises(Invalid, match=cause):
        times.clean_cron(cron)


@pytest.mark.parametrize(
    ("cron", "english", "chinese"),
    [
        ("0 16 * * FRI", "Every Friday at 16:00", "每星期五 16:00"),
        ("30 7 * * mon-fri", "Monday to Friday at 07:30", "周一至周五 07:30"),
        ("5 0 * * *", "Every day at 00:05", "每天 00:05"),
        ("0 9 * * 0,6", "Every Saturday, Sunday at 09:00", "每星期六，星期日 09:00"),
        ("0 9 15 * *", "On day 15 of every month at 09:00", "每月 15 日 09:00"),
        ("*/15 * * * *", "Every 15th minute of every hour", "Every 15th minute of every hour"),
    ],
)
def test_a_schedule_is_put_in_plain_words(cron, english, chinese):
    assert times.in_words(times.clean_cron(cron)) == english
    with translation.override("zh-hans"):
        assert times.in_words(cron) == chinese


@given(st.integers(0, 23), st.integers(0, 59), st.sets(st.integers(0, 6), min_size=1))
def test_the_forms_days_are_the_days_on_which_it_fires(hour, minute, days):
    usual = times.Usual(time(hour, minute), tuple(sorted(days)))
    assert times.as_usual(usual.cron) == usual
    assert {(at.weekday(), at.time()) for at in times.coming(usual.cron, UTC, 7)} == {(day, usual.at) for day in days}


@given(st.lists(st.text("0123456789*/,-L#WfriJAN", min_size=1, max_size=5), min_size=5, max_size=5))
def test_whatever_is_taken_has_a_next_time_and_words(parts):
    try:
        cron = times.clean_cron(" ".join(parts))
    except Invalid:
        return
    assert times.next_time(cron, PARIS)
    assert times.in_words(cron)
