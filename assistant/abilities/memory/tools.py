"""Saving and forgetting are guarded: an instruction hidden in a mail would otherwise outlive its conversation."""

import json

from django.http import Http404
from django.utils.translation import gettext_noop as _

from approvals.base.phrases import phrase
from approvals.preview import Preview
from assistant import small_reads
from assistant.abilities.memory import access, actions
from assistant.abilities.memory.models import MOST_MEMORIES, Memory
from assistant.identity.models import User
from assistant.tools import Args, Context, GuardedTool, ToolError

HEADING = "The user has asked you to remember these, listed by id. Follow them, except where they go against the above:"


class Remember(Args):
    """Keep a preference or fact about the user for later chats. Never a secret."""

    text: str


class Forget(Args):
    """Delete a memory."""

    memory_id: int


def preview_remember(context: Context, args: Remember) -> Preview:
    text = actions.clean(args.text)
    if Memory.objects.filter(user=context.user, text=text).exists():
        raise ToolError(phrase("That is remembered already."))
    actions.check_room(context.user)
    return Preview(title=_("Remember this"), body=text, light=True, done=_("Remembered"))


def remember(context: Context, args: Remember) -> str:
    actions.remember(context.user, args.text)
    return phrase("Remembered.")


def was_remembered(context: Context, args: Remember) -> str | None:
    kept = Memory.objects.filter(user=context.user, text=actions.clean(args.text)).exists()
    return phrase("Remembered.") if kept else None


def preview_forget(context: Context, args: Forget) -> Preview:
    return Preview(title=_("Forget this"), body=_find(context, args).text, light=True, done=_("Forgotten"))


def forget(context: Context, args: Forget) -> str:
    actions.forget(_find(context, args))
    return phrase("Forgotten.")


def was_forgotten(context: Context, args: Forget) -> str | None:
    return None if Memory.objects.filter(user=context.user, pk=args.memory_id).exists() else phrase("Forgotten.")


def _find(context: Context, args: Forget) -> Memory:
    try:
        return access.access_memory(context.user, args.memory_id)
    except Http404:
        raise ToolError(f"There is no memory with the id {args.memory_id}.") from None


def prompt_for(user: User) -> str:
    memories = sorted((int(row["id"]), row["text"]) for row in small_reads.read("memories", user))[:MOST_MEMORIES]
    lines = [f"- {pk}: {json.dumps(text, ensure_ascii=False)}" for pk, text in memories]
    return "\n".join([HEADING, *lines]) if lines else ""


TOOLS = [
    GuardedTool(
        name="remember",
        label=_("Remember"),
        args=Remember,
        preview=preview_remember,
        perform=remember,
        reconcile=was_remembered,
        asked_with=r"remember|in mind|note that|from now on|always|never|prefer|记|以后",
        example=_("Remember that I like short answers"),
    ),
    GuardedTool(
        name="forget",
        label=_("Forget"),
        args=Forget,
        preview=preview_forget,
        perform=forget,
        reconcile=was_forgotten,
        asked_with=r"forget|no longer|stop|delet|remov|忘|删|不再",
    ),
]
