"""Rows for the benchmark, written from inside an installation on PostgreSQL. Large numbers are copies of real rows."""

import copy
import json
import uuid

from django.conf import settings
from django.db import connection
from django.test import Client
from django.utils import timezone

from approvals.audit.models import Entry, Term
from approvals.models import Approval
from assistant.chat.models import Conversation, Item, Kind, Run, RunStatus, ToolCall
from assistant.identity import keys
from assistant.identity.models import User
from assistant.schedules.models import Schedule

ANSWER = (
    "Here is **what I found**.\n\n- Ann asks about the budget.\n- Bob moved the review to Friday.\n\nShall I reply?"
)


def people(count):
    users = [User.objects.create_user(f"person{n}", f"person{n}@contoso.example") for n in range(count)]
    return [keys.create(user, ["chat", "approve"])[1] for user in users]


def due_schedules(count, prompt):
    users = User.objects.bulk_create(User(username=f"away{n}") for n in range(count))
    fields = {"name": "Daily", "prompt": prompt, "cron": "0 0 29 2 *", "zone_name": "UTC", "next_at": timezone.now()}
    Schedule.objects.bulk_create(Schedule(user=user, **fields) for user in users)


def cookie(name, admin=False):
    user, _ = User.objects.get_or_create(username=name, defaults={"is_staff": admin, "is_superuser": admin})
    browser = Client()
    browser.force_login(user)
    return {"Cookie": f"{settings.SESSION_COOKIE_NAME}={browser.cookies[settings.SESSION_COOKIE_NAME].value}"}


def long_conversation(name, messages):
    user = User.objects.get(username=name)
    conversation = Conversation.objects.create(user=user, title="Long", last_seq=messages)
    ended = {"status": RunStatus.COMPLETED, "ended_at": conversation.created_at}
    runs = Run.objects.bulk_create(Run(conversation=conversation, user=user, **ended) for _ in range(messages // 2))
    Item.objects.bulk_create(
        Item(conversation=conversation, run=runs[n // 2], position=n + 1, seq=n + 1, kind=kind, text=text)
        for n in range(messages)
        for kind, text in [(Kind.ASSISTANT, ANSWER) if n % 2 else (Kind.USER, "What is new?")]
    )
    analyse()
    return str(conversation.pk)


def waiting_like(approval_id, count):
    """Copies of a conversation that waits for this approval, with its run, its call and the approval."""
    call = ToolCall.objects.get(approval=approval_id)

    def copies(row, **columns):
        rows = [copy.copy(row) for _ in range(count)]
        for number, each in enumerate(rows):
            each.pk = uuid.uuid4() if isinstance(row.pk, uuid.UUID) else None
            for name, values in columns.items():
                setattr(each, name, values[number])
        return type(row).objects.bulk_create(rows, batch_size=1000)

    conversations = copies(call.run.conversation)
    runs = copies(call.run, conversation=conversations, client_message_id=[""] * count)
    items = {item: copies(item, conversation=conversations, run=runs) for item in call.run.items.all()}
    copies(call, run=runs, item=items[call.item], message=items[call.message], approval=copies(call.approval))
    analyse()
    return Approval.objects.filter(status="pending", call__run__status=RunStatus.WAITING).count()


def leased_runs():
    return Run.objects.exclude(lease=None).count()


def history(start, stop):
    """Settled approvals and audit entries number `start` to `stop`, a second apart. Their chain is not valid."""
    person = User.objects.get(username="person0")
    at = "to_timestamp(1760000000 + n)"
    action = "CASE WHEN n % 100 = 0 THEN 'run_operation' ELSE 'send_email' END"
    multiply(
        Approval,
        start,
        stop,
        id="md5(n::text)::uuid",
        created_at=at,
        action=action,
        status="CASE WHEN n % 20 = 0 THEN 'rejected' ELSE 'approved' END",
        outcome="CASE WHEN n % 20 > 0 THEN 'succeeded' END",
    )
    # Five entries tell of one action: n % 5 is 1 for its request, and 0 for its end.
    events = "ARRAY['action.finished', 'approval.requested', 'approval.voted', 'approval.approved', 'action.started']"
    data = {"marks": [], "needs": [], "decision": "approve", "role": "requester", "via": "web"}
    multiply(
        Entry,
        start,
        stop,
        seq="n + 100000",
        at=at,
        event=f"({events})[n % 5 + 1]",
        action="CASE WHEN (n - 1) / 5 % 100 = 0 THEN 'run_operation' ELSE 'send_email' END",
        outcome="CASE WHEN n % 50 = 0 THEN 'failed' WHEN n % 5 = 0 THEN 'succeeded' ELSE '' END",
        data=f"'{json.dumps(data)}'",
        target_id="md5(((n - 1) / 5)::text)::uuid::text",
        target_type="'other'",
    )
    term = (
        f"CASE WHEN n % 50 = 11 THEN 'mark:external' WHEN n % 50 = 1 THEN 'requester:{person.pk}' "
        f"WHEN n % 2 = 0 THEN 'person:{person.pk}' ELSE 'to:' || (n % 200) || '@x.example' END"
    )
    multiply(Term, start, stop, entry_id="n + 100000", at=at, term=term)
    analyse()
    return [Approval.objects.count(), Entry.objects.count()]


def multiply(model, start, stop, **columns):
    """Copies of one of the table's rows. `columns` are SQL, which may use the copy's number, n."""
    table = model._meta.db_table
    names = [field.column for field in model._meta.fields if not field.auto_created]
    values = ", ".join(columns.get(name, f'seed."{name}"') for name in names)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({', '.join(names)}) SELECT {values} "
            f"FROM generate_series({start}, {stop}) AS n, (SELECT * FROM {table} LIMIT 1) AS seed"
        )


def analyse():
    """As autovacuum would, a little later."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
        cursor.execute("CHECKPOINT")
