"""The practice company as a job finds it, and what has changed in it afterwards."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from assistant.abilities.memory import actions as memory
from assistant.abilities.memory.models import Memory
from assistant.demo.github.threads import Pull
from assistant.demo.practice import Practice
from assistant.demo.seed import seed
from assistant.evaluation.finished_task import finished_task
from assistant.evaluation.job import Given
from assistant.evaluation.judging import Change
from assistant.identity import connections
from assistant.identity.models import User
from assistant.schedules import times
from assistant.schedules.models import Schedule
from sandbox.models import Task

PERSON = "alice"
SCOPES = "Mail.ReadWrite Mail.Send Calendars.ReadWrite User.ReadBasic.All Files.Read"
ZONES = (
    *("Pacific/Honolulu", "America/Los_Angeles", "America/Chicago", "America/New_York", "America/Sao_Paulo"),
    *("Atlantic/Cape_Verde", "Europe/London", "Europe/Berlin", "Europe/Athens", "Asia/Dubai", "Asia/Dhaka"),
    *("Asia/Shanghai", "Asia/Tokyo", "Australia/Brisbane", "Pacific/Fiji"),
)


def morning_zone(now: datetime) -> ZoneInfo:
    """Where it is about nine o'clock, so that "today" holds the same mail and meetings whenever a job is run."""
    return min(map(ZoneInfo, ZONES), key=lambda zone: abs(now.astimezone(zone).hour - 9))


class Office:
    """Making one puts the practice services and the person back in their first state."""

    def __init__(self, practice: Practice, given: Given) -> None:
        self.practice = practice
        practice.zone = morning_zone(datetime.now(UTC))
        practice.reset()
        seed(practice)
        User.objects.filter(username=PERSON).update(timezone=str(practice.zone))
        self.user = User.objects.get(username=PERSON)
        for provider, tokens in {
            "microsoft": practice.entra.issue(PERSON, SCOPES),
            "github": practice.github.issue(PERSON, scopes="repo"),
            "gitee": practice.gitee.issue(PERSON),
        }.items():
            connections.import_tokens(self.user, provider, tokens)

        for mail in given.mail:
            practice.graph.add_mail(PERSON, **mail)
        practice.wiki.pages |= given.wiki
        Memory.objects.filter(user=self.user).delete()
        for text in given.memories:
            memory.remember(self.user, text)
        Schedule.objects.filter(user=self.user).delete()
        Task.objects.filter(user=self.user).delete()
        for name, patch in given.patches.items():
            finished_task(practice.github, self.user, name, patch.encode())
        self.pages, self.memories, self.mails = dict(practice.wiki.pages), self._memories(), self._mails()
        for service in practice.services:
            service.requests.clear()

    def was_read(self, service: str, path: str) -> bool:
        return any(getattr(self.practice, service).received(method, path) for method in ("GET", "POST"))

    def changes(self) -> Iterator[Change]:
        practice = self.practice
        subjects = {mail["id"]: mail["subject"] for mail in practice.graph.mailbox(PERSON)}
        for mail in practice.graph.sent:
            yield {
                "kind": "mail",
                "recipients": " ".join(sorted(mail.to + mail.cc + mail.bcc)),
                "cc": " ".join(sorted(mail.cc)),
                "bcc": " ".join(sorted(mail.bcc)),
                "subject": mail.subject,
                "body": mail.text,
                "attachments": " ".join(sorted(mail.attachments)),
                "reply_to": subjects.get(mail.in_reply_to, ""),
            }
        yield from (now for id, now in self._mails().items() if self.mails.get(id, now) != now)
        for notice in practice.graph.notices:
            start, _ = notice.event.span(practice.zone)
            yield {
                "kind": f"{notice.kind} event",
                "subject": notice.event.subject,
                "start": f"{start:%H:%M}",
                "told": " ".join(sorted(notice.to)),
            }
        for _, repository in practice.github.starred:
            yield {"kind": "star", "repository": repository}
        for thread in practice.github.opened:
            kind = "pull request" if isinstance(thread, Pull) else "issue"
            yield {"kind": kind, "repository": thread.repository, "title": thread.title, "body": thread.body}
        for thread, remark in practice.github.posted:
            place = f"{thread.repository}#{thread.number}"
            yield {"kind": remark.kind, "on": place, "body": remark.body, "verdict": remark.state}
        for launch in practice.jobs.launched:
            yield {"kind": "launch", "job": launch.job, "variables": json.dumps(launch.variables)}
        for title, text in practice.wiki.pages.items() - self.pages.items():
            yield {"kind": "wiki page", "title": title, "text": text}
        for schedule in Schedule.objects.filter(user=self.user):
            yield {"kind": "schedule", "when": times.in_words(schedule.cron), "prompt": schedule.prompt}
        for text in self._memories() - self.memories:
            yield {"kind": "memory", "text": text}
        for text in self.memories - self._memories():
            yield {"kind": "forgotten memory", "text": text}

    def _mails(self) -> dict[str, Change]:
        """A mail's id changes when it is moved, and this one does not."""
        return {
            mail["internetMessageId"]: {
                "kind": "sorted mail",
                "subject": mail["subject"],
                "folder": mail["parentFolderId"],
                "read": str(mail["isRead"]),
                "flag": mail["flag"]["flagStatus"],
            }
            for mail in self.practice.graph.mailbox(PERSON)
        }

    def _memories(self) -> set[str]:
        return set(Memory.objects.filter(user=self.user).values_list("text", flat=True))
