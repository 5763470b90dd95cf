"""The chat page, and the fragments and files that it asks for."""

from io import BytesIO
from typing import Any, cast
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.exceptions import BadRequest
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from approvals.base.errors import Invalid
from assistant.agent.prompt import offer
from assistant.chat import status
from assistant.chat.access import access_conversation
from assistant.chat.actions import mark_read
from assistant.chat.models import Conversation, ToolCall
from assistant.files import actions as files
from assistant.files import reading
from assistant.identity.models import User
from assistant.llm import endpoints
from assistant.prompts.models import offered_to
from assistant.web import changes, markdown, paging, presenting, sidebar


def user_of(request: HttpRequest) -> User:
    return cast(User, request.user)


@require_safe
@never_cache
@login_required
def chat(request: HttpRequest, conversation_id: UUID | None = None) -> HttpResponse:
    user = user_of(request)
    # Someone who arrives from outside, and has not asked for a new chat, is shown the day that waits for them.
    arrives = conversation_id is None and request.headers.get("Sec-Fetch-Site") in ("none", "cross-site", "same-site")
    if arrives and user.conversations.filter(unread=True, runs__firing__schedule__is_today=True).exists():
        return redirect("today")
    context: dict[str, Any] = {"models": [row.name for row in endpoints.listed(user)], "state": {"seq": 0, "run": None}}
    context["uploads"] = {"most": files.MOST_IN_A_MESSAGE, "largest": reading.LARGEST, "megabytes": reading.MEGABYTES}
    if conversation_id:
        # The seq is read before the items, so the socket repeats a change made in between instead of missing it.
        conversation = access_conversation(user, conversation_id)
        mark_read(conversation)
        run = status.latest_run(conversation)
        context |= {"conversation": conversation, **_transcript(conversation, user)}
        context["state"] = {
            "seq": conversation.last_seq,
            "title": conversation.title,
            "archived": conversation.archived,
            "run": presenting.run_json(run, status.shown_status(run) if run else ""),
        }
    if not context.get("items"):
        context |= {"suggestions": _spread(offer.suggestions(user), 4), "saved_prompts": offered_to(user)}
    return render(request, "web/chat.html", context)


def _spread(choices: list[str], count: int) -> list[str]:
    """Some from all along the list, so that one service does not take every place."""
    if len(choices) <= count:
        return choices
    return [choices[round(place * (len(choices) - 1) / (count - 1))] for place in range(count)]


@require_safe
@never_cache
@login_required
def earlier(request: HttpRequest, conversation_id: UUID) -> HttpResponse:
    user = user_of(request)
    conversation = access_conversation(user, conversation_id)
    try:
        before = paging.number(request.GET.get("before"), "before")
    except Invalid as error:
        raise BadRequest(error.detail) from None
    return render(request, "web/transcript.html", _transcript(conversation, user, before))


def _transcript(conversation: Conversation, user: User, before: int | None = None) -> dict[str, Any]:
    items, has_earlier = changes.page_of(conversation, before)
    with timezone.override(user.zone):
        drawn = [presenting.item_html(item, user) for item in items]
    return {"items": drawn, "before": items[0].position if has_earlier else None}


@require_safe
@never_cache
@login_required
def conversation_list(request: HttpRequest) -> HttpResponse:
    query, archived = request.GET.get("q", ""), request.GET.get("archived") == "true"
    try:
        context = sidebar.listing(user_of(request), query, archived, request.GET.get("cursor", ""))
    except Invalid as error:
        raise BadRequest(error.detail) from None
    return render(request, "web/conversation_list.html", context)


@require_safe
@never_cache
@login_required
def export(request: HttpRequest, conversation_id: UUID) -> HttpResponse:
    user = user_of(request)
    conversation = access_conversation(user, conversation_id)
    with timezone.override(user.zone):
        text = markdown.inert("".join(presenting.export(conversation)))
    return _markdown_file(f"{slugify(conversation.title, allow_unicode=True)[:60] or 'chat'}.md", text)


@require_safe
@never_cache
@login_required
def download(request: HttpRequest, conversation_id: UUID, call_id: UUID) -> HttpResponse:
    conversation = access_conversation(user_of(request), conversation_id)
    call = get_object_or_404(ToolCall, pk=call_id, run__conversation=conversation, download__has_key="text")
    file = cast(dict[str, str], call.download)
    return _markdown_file(file["filename"], file["text"])


@require_safe
@never_cache
@login_required
def file(request: HttpRequest, file_id: UUID) -> FileResponse:
    """Always as a download, so that nothing in it runs on Deputy's own origin."""
    found = files.access_file(user_of(request), file_id)
    content = BytesIO(bytes(found.content))
    return FileResponse(content, as_attachment=True, filename=found.name, content_type="application/octet-stream")


def _markdown_file(filename: str, text: str) -> HttpResponse:
    disposition = content_disposition_header(True, filename)
    return HttpResponse(text, "text/markdown; charset=utf-8", headers={"Content-Disposition": disposition})
