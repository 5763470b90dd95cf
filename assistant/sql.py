"""Plain SQL for the statements that every turn runs, where the ORM took longer to build them than to run them.

Each works on PostgreSQL and on SQLite. Values are always parameters.
"""

from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

from django.db import connection, models

M = TypeVar("M", bound=models.Model)

_GROUPS = "SELECT group_id FROM identity_user_groups WHERE user_id = %(user)s"

# For small_reads.py: the columns, and what follows FROM.
SMALL_READS: dict[str, tuple[tuple[str, ...], str]] = {
    "groups": (("id", "name"), f"auth_group WHERE id IN ({_GROUPS})"),
    "connections": (("provider",), "identity_connection WHERE user_id = %(user)s"),
    "instructions": (("text",), "llm_instructions"),
    "memories": (("id", "text"), "memory_memory WHERE user_id = %(user)s"),
    "agencies": (("id",), f"huaweicloud_agency WHERE group_id IN ({_GROUPS})"),
    "mcp_servers": (("id",), f"mcp_server WHERE enabled AND (group_id IS NULL OR group_id IN ({_GROUPS}))"),
    "denying_rules": (
        ("pattern",),
        f"""approvals_rule WHERE decider = 'deny' AND mark = ''
        AND (for_group_id IS NULL OR for_group_id IN ({_GROUPS}))""",
    ),
    "budgets": (
        ("scope", "amount", "group_id"),
        f"""spending_budget
        WHERE user_id = %(user)s OR group_id IN ({_GROUPS}) OR (user_id IS NULL AND group_id IS NULL)""",
    ),
}

MODELS_OF_PERSON = f"SELECT * FROM llm_languagemodel WHERE group_id IS NULL OR group_id IN ({_GROUPS}) ORDER BY name"

# This one statement both locks the conversation and counts. The ORM cannot return the new value.
NEXT_SEQ = """
    UPDATE chat_conversation SET last_seq = last_seq + 1, updated_at = %(now)s WHERE id = %(chat)s RETURNING last_seq
"""

STORE_DRAFT = "UPDATE chat_item SET text = %s, reasoning = %s WHERE id = %s AND state = 'streaming'"

# As `Lease.take` does for other rows: of two workers, one changes the row.
TAKE_RUN = """
    UPDATE chat_run SET lease = %(lease)s, due_at = %(until)s, status = 'running'
    WHERE id = %(run)s AND ended_at IS NULL AND status IN ('queued', 'running')
    AND (lease IS NULL OR due_at IS NULL OR due_at <= %(now)s)
    RETURNING *
"""

PERSON_OF_RUN = """
    SELECT person.*, chat.channel AS chat_channel, chat.model AS chat_model,
        (SELECT count(*) FROM chat_run WHERE user_id = person.id AND lease IS NOT NULL AND due_at > %(now)s) AS at_work,
        EXISTS (SELECT 1 FROM chat_item WHERE conversation_id = chat.id AND run_id IS NULL) AS has_notices
    FROM chat_conversation chat JOIN identity_user person ON person.id = chat.user_id WHERE chat.id = %(chat)s
"""

# What was said, newest first, back to where the latest compaction's summary ends.
_HISTORY = """
    SELECT item.* FROM {own} AND kind NOT IN ('call', 'error') AND state IN ('done', 'interrupted')
    AND position >= COALESCE(
        (SELECT {summarised} FROM {own} AND kind = 'compaction' AND state = 'done' ORDER BY position DESC LIMIT 1), 0
    )
    ORDER BY position DESC LIMIT %(most)s
"""
_SUMMARISED = {"postgresql": "(details ->> 'summarised')::bigint", "sqlite": "json_extract(details, '$.summarised')"}
_OF_CHAT = """
    chat_item item JOIN chat_run run ON run.id = item.run_id
    WHERE item.conversation_id = %(chat)s AND run.root_id IS NULL
"""
HISTORY_OF_CHAT = _HISTORY.format(own=_OF_CHAT, summarised=_SUMMARISED[connection.vendor])
HISTORY_OF_RUN = _HISTORY.format(own="chat_item item WHERE run_id = %(run)s", summarised=_SUMMARISED[connection.vendor])

# It is one statement, so a reader that sees a run end has all that the run wrote. With no item, it gives one empty row.
_NEWS = """
    SELECT item.*, chat.last_seq, chat.title, chat.archived, owner.is_active,
        EXISTS (SELECT 1 FROM django_session WHERE session_key = %(key)s AND expire_date > %(now)s) AS in_session,
        EXISTS (SELECT 1 FROM identity_apikey WHERE digest = %(key)s AND revoked_at IS NULL) AS has_key,
        run.id AS followed, run.client_message_id, run.agent, run.root_id, run.status, run.note
    FROM chat_conversation chat JOIN identity_user owner ON owner.id = chat.user_id
    LEFT JOIN (SELECT * FROM chat_run WHERE {runs} ORDER BY created_at DESC LIMIT 1) run ON true
    LEFT JOIN (SELECT * FROM chat_item WHERE {items} AND seq > %(after)s ORDER BY seq LIMIT %(batch)s) item ON true
    WHERE chat.id = %(chat)s ORDER BY item.seq
"""
NEWS_OF_CHAT = _NEWS.format(runs="conversation_id = %(chat)s AND root_id IS NULL", items="conversation_id = %(chat)s")
NEWS_OF_RUN = _NEWS.format(runs="id = %(run)s", items="run_id = %(run)s")


def rows(statement: str, **values: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, {name: stored(value) for name, value in values.items()})
        return list(cursor.fetchall())


def objects(model: type[M], statement: str, **values: Any) -> list[M]:
    """Columns that are not the model's become attributes."""
    return list(model._default_manager.raw(statement, {name: stored(value) for name, value in values.items()}))


def stored(value: Any) -> Any:
    """As this database keeps it."""
    if isinstance(value, UUID):
        return value if connection.features.has_native_uuid_field else value.hex
    return connection.ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value
