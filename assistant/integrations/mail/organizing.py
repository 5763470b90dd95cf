"""Filing, marking and flagging many mails on one card, and putting them back."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from django.utils.translation import gettext_noop
from pydantic import AfterValidator, Field, model_validator

from approvals.base.phrases import phrase
from approvals.preview import Item, ItemState, Preview
from assistant.identity.errors import NeedsConnection, ServiceError
from assistant.integrations import graph, graph_batch
from assistant.integrations.graph_batch import Answer, Request
from assistant.integrations.mail import folders
from assistant.integrations.mail.messages import MailId, Message
from assistant.integrations.replies import parse
from assistant.tools import Args, Context, ToolError

MOST_MAILS = 200
GROUPS = {
    "archive": gettext_noop("Move to Archive"),
    "delete": gettext_noop("Move to Deleted Items"),
    "move": gettext_noop("Move to %(name)s"),
    "read": gettext_noop("Mark as read"),
    "unread": gettext_noop("Mark as unread"),
    "flag": gettext_noop("Flag"),
    "unflag": gettext_noop("Clear the flag"),
}
# Which of a mail's three aspects each action sets, and to what.
EFFECTS: dict[str, tuple[str, Any]] = {
    "archive": ("folder", "archive"),
    "delete": ("folder", "deleteditems"),
    "move": ("folder", None),
    "read": ("read", True),
    "unread": ("read", False),
    "flag": ("flag", "flagged"),
    "unflag": ("flag", "notFlagged"),
}
FIELDS = "id,subject,from,receivedDateTime,parentFolderId,isRead,flag"
Outcome = dict[str, Any]  # Its "state"; and the mail's "id", and the aspect "before" and "after" Deputy changed it.


class Change(Args):
    email_id: MailId
    action: Literal["archive", "delete", "move", "read", "unread", "flag", "unflag"]
    folder: str = Field("", max_length=255)

    @model_validator(mode="after")
    def _a_move_names_its_folder(self) -> Self:
        if self.action == "move" and not self.folder.strip():
            raise ValueError("the action move needs a folder")
        return self


def _consistent(changes: list[Change]) -> list[Change]:
    changes = list(dict.fromkeys(changes))
    if len({change.email_id for change in changes}) > MOST_MAILS:
        raise ValueError(f"one call takes at most {MOST_MAILS} mails")
    if len({(change.email_id, EFFECTS[change.action][0]) for change in changes}) < len(changes):
        raise ValueError("two changes to one mail contradict each other")
    return changes


class OrganizeEmails(Args):
    """Archive, delete, move, mark or flag up to 200 mails at once."""

    changes: Annotated[list[Change], Field(min_length=1, max_length=3 * MOST_MAILS), AfterValidator(_consistent)]


def preview(context: Context, args: OrganizeEmails) -> Preview:
    # What has been shown stays as it was: a mail that has gone since gets an outcome, and does not void the others.
    shown = {item.bound["change"]: item for item in (context.approved.items if context.approved else ())}
    new = [change for change in args.changes if change.model_dump_json() not in shown]
    mails = _read(context, {change.email_id for change in new})
    if missing := [str(place) for place, change in enumerate(args.changes, 1) if mails.get(change.email_id, 0) is None]:
        raise ToolError(f"These changes, counted from 1, name no mail: {', '.join(missing)}. Leave them out.")
    targets = {
        name: folders.named(context.api, name) for name in {each.folder for each in new if each.action == "move"}
    }
    for change in new:
        if not isinstance(mail := mails[change.email_id], Message):
            raise ServiceError(
                phrase("Microsoft 365 is limiting requests. Try again in a minute."), code="rate_limited"
            )
        aspect, value = EFFECTS[change.action]
        target = targets[change.folder] if change.action == "move" else None
        bound = {"id": mail.id, "in": mail.parent_folder_id, "aspect": aspect, "to": target.id if target else value}
        shown[change.model_dump_json()] = Item(
            group=GROUPS[change.action],
            group_name=target.display_name if target else "",
            title=mail.subject[:200],
            author=str(mail.author),
            bound=bound | {"change": change.model_dump_json()},
        )
    items = tuple(shown[change.model_dump_json()] for change in args.changes)
    return Preview(title=gettext_noop("Sort mail"), items=items, items_argument="changes")


def perform(context: Context, args: OrganizeEmails) -> str:
    items = context.card.items
    mails = _read(context, {item.bound["id"] for item in items})
    outcomes = [_plan(item, mails[item.bound["id"]]) for item in items]
    planned = [place for place, outcome in enumerate(outcomes) if outcome["state"] == ItemState.UNKNOWN]
    context.record_items(outcomes)  # Before any change, so that after a crash it is known what to look for.
    # Moves last: where ids are not lasting, a move gives the mail a new one.
    for moves in (False, True):
        places = [place for place in planned if (items[place].bound["aspect"] == "folder") == moves]
        _write(context, outcomes, {place: items[place].bound["to"] for place in places}, ItemState.DONE)
    if not any(outcome["state"] in (ItemState.DONE, ItemState.UNCHANGED, ItemState.UNKNOWN) for outcome in outcomes):
        raise ToolError(_summary(outcomes))
    unanswered = any(outcome["state"] == ItemState.UNKNOWN for outcome in outcomes)
    return (unanswered and _settle(context, outcomes)) or _summary(outcomes)


def reconcile(context: Context, args: OrganizeEmails) -> str | None:
    untouched = [{"state": ItemState.NOT_DONE} for _ in context.card.items]
    return _settle(context, list(context.item_outcomes) or untouched)


def undo(context: Context, args: OrganizeEmails) -> None:
    """Put back what is still as Deputy left it."""
    items, outcomes = context.card.items, [dict(outcome) for outcome in context.item_outcomes]
    done = [place for place, outcome in enumerate(outcomes) if outcome["state"] == ItemState.DONE]
    mails = _read(context, {outcomes[place]["id"] for place in done})
    back = {}
    for place in done:
        outcome, mail = outcomes[place], mails[outcomes[place]["id"]]
        if isinstance(mail, Message) and _aspect(mail, items[place]) == outcome["after"]:
            back[place] = outcome["before"]
        elif isinstance(mail, Message) and _aspect(mail, items[place]) == outcome["before"]:
            outcome["state"] = ItemState.UNDONE
        elif not isinstance(mail, Answer):
            outcome["state"] = ItemState.CHANGED_SINCE
    context.record_items(outcomes)
    for moves in (False, True):
        values = {place: value for place, value in back.items() if (items[place].bound["aspect"] == "folder") == moves}
        _write(context, outcomes, values, ItemState.UNDONE)


def _read(context: Context, ids: Iterable[str]) -> dict[str, Message | Answer | None]:
    """Each mail; None for one that has gone, and the refusal for one that could not be read."""
    answers = graph_batch.read(context.api, {id_: f"{_url(id_)}?$select={FIELDS}" for id_ in sorted(ids)})
    return {id_: _mail_in(answer) for id_, answer in answers.items()}


def _mail_in(answer: Answer) -> Message | Answer | None:
    if answer.status == 200:
        return parse(Message, answer.body, graph.SERVICE)
    return None if answer.status in (400, 404) else answer


def _url(mail_id: str) -> str:
    return f"/me/messages/{quote(mail_id, safe='').replace('.', '%2E')}"


def _aspect(mail: Message, item: Item) -> Any:
    return {"folder": mail.parent_folder_id, "read": mail.is_read, "flag": mail.flag.flag_status}[item.bound["aspect"]]


def _plan(item: Item, mail: Message | Answer | None) -> Outcome:
    if mail is None:
        return {"state": ItemState.GONE}
    if isinstance(mail, Answer):
        return {"state": _refused(mail.status) if mail.status < 500 else ItemState.FAILED}
    if (before := _aspect(mail, item)) == item.bound["to"]:
        return {"state": ItemState.UNCHANGED}
    if item.bound["aspect"] == "folder" and before != item.bound["in"]:
        return {"state": ItemState.MOVED}
    return {"state": ItemState.UNKNOWN, "id": mail.id, "before": before}


def _refused(status: int) -> ItemState:
    states = {404: ItemState.GONE, graph_batch.THROTTLED: ItemState.THROTTLED}
    return states.get(status, ItemState.UNKNOWN if status >= 500 else ItemState.FAILED)


def _write(context: Context, outcomes: list[Outcome], values: dict[int, Any], success: ItemState) -> None:
    """Set each place's aspect to its value. An item that an undo fails on stays done, and can be tried again."""
    items = context.card.items
    requests = {place: _request(outcomes[place]["id"], items[place], value) for place, value in values.items()}
    left, doing = set(requests), success == ItemState.DONE
    try:
        for answers in graph_batch.send(context.api, requests):
            left -= answers.keys()
            for place, answer in answers.items():
                if answer.status < 300:
                    _note_change(outcomes, place, answer, values[place], success)
                elif doing:
                    outcomes[place]["state"] = _refused(answer.status)
            context.record_items(outcomes)
    except (ServiceError, NeedsConnection) as error:  # A whole batch was refused, so none of what is left was done.
        if not doing:
            raise
        for place in left:
            outcomes[place]["state"] = (
                ItemState.THROTTLED if getattr(error, "code", "") == "rate_limited" else ItemState.FAILED
            )
        context.record_items(outcomes)


def _request(mail_id: str, item: Item, value: Any) -> Request:
    if item.bound["aspect"] == "folder":
        return Request("POST", f"{_url(mail_id)}/move", {"destinationId": value})
    return Request(
        "PATCH", _url(mail_id), {"isRead": value} if item.bound["aspect"] == "read" else {"flag": {"flagStatus": value}}
    )


def _note_change(outcomes: list[Outcome], place: int, answer: Answer, value: Any, success: ItemState) -> None:
    outcome, moved = outcomes[place], answer.body if answer.status == 201 and isinstance(answer.body, dict) else {}
    after = moved.get("parentFolderId", value)
    stayed = success == ItemState.DONE and after == outcome["before"]
    outcome |= {"state": ItemState.UNCHANGED if stayed else success, "after": after}
    for same_mail in [each for each in outcomes if each.get("id") == outcome["id"]]:
        same_mail["id"] = moved.get("id", same_mail["id"])


def _settle(context: Context, outcomes: list[Outcome]) -> str | None:
    """Look at the mails whose change got no answer. None while some cannot be read."""
    items = context.card.items
    unknown = [place for place, outcome in enumerate(outcomes) if outcome["state"] == ItemState.UNKNOWN]
    mails = _read(context, {outcomes[place]["id"] for place in unknown})
    for place in unknown:
        if isinstance(mail := mails[outcomes[place]["id"]], Message):
            now = _aspect(mail, items[place])
            outcomes[place] |= {
                "state": ItemState.NOT_DONE if now == outcomes[place]["before"] else ItemState.DONE,
                "after": now,
            }
        elif mail is None:
            outcomes[place]["state"] = ItemState.GONE
    context.record_items(outcomes)
    return None if any(outcome["state"] == ItemState.UNKNOWN for outcome in outcomes) else _summary(outcomes)


def _summary(outcomes: list[Outcome]) -> str:
    counts, total = Counter(outcome["state"] for outcome in outcomes), len(outcomes)
    if (made := counts[ItemState.DONE] + counts[ItemState.UNCHANGED]) == total:
        return phrase("Changes made: %(made)s.", made=made)
    return phrase("Changes made: %(made)s of %(total)s. The card says why the others were not.", made=made, total=total)
