"""One step of the model: building the request, shortening or repeating it where that helps, and storing the reply."""

import time
from dataclasses import asdict, replace
from typing import Any

from django.conf import settings

from approvals.base.errors import Problem
from approvals.base.phrases import phrase
from approvals.base.text import storable, storable_json
from assistant import small_reads
from assistant.agent import end_run, model_request
from assistant.agent.lease import Lease, LeaseLost
from assistant.agent.prompt import compaction, definitions, history, offer, pictures, system
from assistant.agent.prompt.history import Message
from assistant.chat import handles, notes, runs, usage
from assistant.chat.models import Item, Kind, State, ToolCall
from assistant.llm import context, endpoints
from assistant.llm.endpoints import Endpoint
from assistant.llm.errors import BadRequest, BrokenCall, ContextOverflow, EmptyAnswer, ModelError, PassingError
from assistant.llm.prices import Tokens
from assistant.llm.reply import ENDLESS, LONGEST, Reply
from assistant.spending import budgets
from assistant.tools import GuardedTool, Tool

RETRY_WAITS = (1.0, 3.0)
LONGEST_WAIT = 30
COMPACT_AT = 0.75  # Of the context.
LEAST_ROOM_LEARNT = 1000
TOO_LONG = phrase("This is too long for the model's context. Send less at a time.")
CUT_SHORT = {
    "length": phrase("The model server cut the answer short at its length limit."),
    "content_filter": phrase("The model server cut the answer short at its content filter."),
    ENDLESS: phrase("The answer did not end, and was cut at %(limit)s characters.", limit=f"{LONGEST:,}"),
}


def model_step(lease: Lease) -> list[ToolCall]:
    """Ask the model and store its reply. Gives the calls that it made; with none, the run has ended."""
    with small_reads.together(user := lease.run.user):
        _check_limits(lease, standings := budgets.of(user))
        try:
            endpoint = endpoints.for_user(user, lease.run.conversation.model)
        except Problem as problem:
            raise ModelError(problem.detail) from None
        step = Step(lease, endpoint, standings)
    request, reply = step.ask()
    try:
        return step.store(request, reply)
    except LeaseLost:  # It was stopped or deleted at the last moment, and the server bills it all the same.
        usage.count(lease.run, endpoint, reply.tokens(request))
        raise


def _check_limits(lease: Lease, standings: list[budgets.Standing]) -> None:
    if lease.root.steps >= settings.DEPUTY_RUN_STEPS:
        raise ModelError(
            phrase("Stopped after %(steps)s steps, the limit for one request.", steps=settings.DEPUTY_RUN_STEPS)
        )
    if lease.seconds_left <= 0:
        raise model_request.out_of_time()
    if refusal := budgets.refusal(lease.run.user, standings):
        raise ModelError(refusal)


def _told(notice: str) -> list[Message]:
    return [{"role": "assistant", "content": history.NO_ANSWER}, {"role": "user", "content": f"[Notice] {notice}"}]


class Step:
    def __init__(self, lease: Lease, endpoint: Endpoint, standings: list[budgets.Standing]) -> None:
        self.lease, self.run, self.endpoint, self.standings = lease, lease.run, endpoint, standings
        self.item = self._begin()
        self.compaction: Item | None = None  # It counts only once the server has taken the shorter request.
        self.offer = offer.to(self.run.user, self.run.agent)
        self.system = {"role": "system", "content": system.prompt(self.run.user, self.run.agent, self.offer)}
        self.groups = usage.groups_of(self.run.user)
        self.history = history.of(self.run)
        self.context = context.size_of(endpoint)
        self.sends_pictures = endpoint.profile.takes_images  # No server tells beforehand, so a refusal is how it shows.

    def ask(self) -> tuple[dict[str, Any], Reply]:
        self._shorten(self._room())
        if self.endpoint.profile.truncates and self._fixed_tokens() + self.history.tokens > self.context:
            raise ModelError(TOO_LONG)
        waits, correction = list(RETRY_WAITS), list[Message]()
        while True:
            request = self._request(correction)
            try:
                reply = model_request.ask(self.lease, self.endpoint, request, self.item)
            except BadRequest as refusal:  # Whatever its wording, it may mean "too long", and must not end the chat.
                overflow = isinstance(refusal, ContextOverflow)
                if not overflow and self.sends_pictures and self._has_pictures():
                    self.sends_pictures = False
                elif not self._shorten(self.history.tokens * 2 // 3, learn=overflow):
                    raise (ModelError(TOO_LONG) if overflow else refusal) from None
            except BrokenCall as broken:
                if correction:
                    raise
                correction = _told(broken.for_model)
                self._begin_again()
            except PassingError as error:
                if not waits or (error.wait or 0) > LONGEST_WAIT:
                    raise
                correction = _told(error.for_model) if isinstance(error, EmptyAnswer) else correction
                self._wait(error, waits.pop(0))
            else:
                return request, reply

    def _has_pictures(self, own: bool = False) -> bool:
        items = [item for item in self.history.kept if not own or item.run_id == self.run.pk]
        return any("images" in message for item in items for message in self.history.messages_of(item))

    def _request(self, more: list[Message]) -> dict[str, Any]:
        tools = list(map(definitions.of, self._tools()))
        messages = pictures.shown(self.history.messages, taken=self.sends_pictures)
        return {"messages": [self.system, *messages, *more]} | ({"tools": tools} if tools else {})

    def _tools(self) -> list[Tool[Any]]:
        shortened = bool(self.history.cuts.stubbed or self.history.cuts.cut)
        return offer.listed(self.offer, self.context, self.history.found_tools, shortened=shortened)

    def _fixed_tokens(self) -> int:
        return history.tokens_of(self.system) + sum(map(definitions.tokens, self._tools()))

    def _room(self) -> int:
        """The tokens that the history may take."""
        cuts = self.history.cuts
        room = max(int(self.context * COMPACT_AT) - self._fixed_tokens(), self.context // 8)
        learnt = cuts.room if cuts.room_of == self.endpoint.identity else room
        return min(room, learnt, settings.DEPUTY_HISTORY_CHARACTERS * 2 // 7)

    def _shorten(self, room: int, *, learn: bool = False) -> bool:
        if (short := compaction.shorter(self.history, room)) is None:
            return False
        self._begin_again(compacting=True)
        self.history = compaction.summarised(short, self.history, room, self._summarise)
        if learn:
            cuts = replace(self.history.cuts, room=max(room, LEAST_ROOM_LEARNT), room_of=self.endpoint.identity)
            self.history = replace(self.history, cuts=cuts)
        return True

    def _summarise(self, messages: list[Message]) -> str:
        try:
            reply = model_request.ask(self.lease, self.endpoint, request := {"messages": messages}, None)
        except ModelError:  # The chat goes on with the user's own words.
            return ""
        usage.count(self.run, self.endpoint, reply.tokens(request))
        return reply.text.value.strip()

    def _begin(self) -> Item:
        first = self.lease.root.steps == 0
        with self.lease.writing(steps=1) as transcript:
            if not first:  # A worker may have been writing when it died.
                runs.mark_unfinished_answers(transcript, self.run, State.DISCARDED)
            if self.run.root_id is None and (self.lease.found_notices or not first):
                runs.adopt_notices(self.run)
            if self.run.note:
                runs.update(self.run, note="")
            return transcript.add(Kind.ASSISTANT, self.run, state=State.STREAMING)

    def _begin_again(self, *, compacting: bool = False, note: str = "") -> None:
        with self.lease.writing() as transcript:
            transcript.change(self.item.pk, state=State.DISCARDED)
            if compacting and not self.compaction:
                self.compaction = transcript.add(Kind.COMPACTION, self.run, state=State.STREAMING)
            if note:
                runs.update(self.run, note=note)
                if self.run.root_id is None:
                    runs.adopt_notices(self.run)
            self.item = transcript.add(Kind.ASSISTANT, self.run, state=State.STREAMING)

    def _wait(self, error: PassingError, usual: float) -> None:
        self._begin_again(note=phrase("Trying again. %(cause)s", cause=error))
        self.history = replace(history.of(self.run), cuts=self.history.cuts)  # With the notices that came meanwhile.
        until = time.monotonic() + (usual if error.wait is None else error.wait)
        while time.monotonic() < until:
            self.lease.pause(until - time.monotonic())
        with self.lease.writing():
            runs.update(self.run, note="")

    def store(self, request: dict[str, Any], reply: Reply) -> list[ToolCall]:
        run = self.run
        details: dict[str, Any] = {
            "calls": bool(reply.calls),
            "sources": handles.cited(run.conversation_id, reply.text.value),
        }
        tokens = reply.tokens(request)
        with self.lease.writing(**usage.columns(self.endpoint, tokens)) as transcript:
            if not reply.calls and run.root_id is None:
                details["notes"] = self._notes() + self._budget_notes(tokens)
            if self.compaction:
                transcript.change(self.compaction.pk, state=State.DONE, details=asdict(self.history.cuts))
            native = (
                None if reply.finish_reason in CUT_SHORT and not reply.calls else storable_json(reply.native or None)
            )
            transcript.change(
                self.item.pk, state=State.DONE, native=native, details=details, **model_request.said(reply)
            )
            usage.charge(run.user, self.groups, self.endpoint, tokens)
            calls = [
                ToolCall.objects.create(
                    run=run,
                    item=transcript.add(Kind.CALL, run),
                    message=self.item,
                    name=storable(call.name)[:200],
                    arguments=storable(call.arguments),
                )
                for call in reply.calls
            ]
            if not calls and reply.finish_reason in CUT_SHORT:
                end_run.fail(transcript, run, CUT_SHORT[reply.finish_reason])
            elif not calls:
                end_run.complete(transcript, run)
        return calls

    def _budget_notes(self, tokens: Tokens) -> list[str]:
        """Each is said once a month in a chat."""
        recent = (item for item in self.history.items if item.created_at.date() >= budgets.month())
        said = {code for item in recent for code in item.details.get("notes", ())}
        return sorted(budgets.warnings(self.standings, self.endpoint.prices.of(tokens)) - said)

    def _notes(self) -> list[str]:
        own = [item for item in self.history.items if item.run_id == self.run.pk]
        tools = (tool for tools in (self.offer.usable, *self.offer.withheld.values()) for tool in tools)
        unseen = [notes.IMAGES_UNSEEN] if not self.sends_pictures and self._has_pictures(own=True) else []
        return unseen + notes.of(
            self.run,
            {tool.name for tool in tools if isinstance(tool, GuardedTool)},
            made_calls=any(self.history.calls[item.pk] for item in own),
            reports=any(item.kind == Kind.NOTICE for item in own),
        )
