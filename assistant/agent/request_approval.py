"""Turning a guarded call into an Approval, and building it again when it is edited or its facts change."""

import json
from functools import partial
from typing import Any

from django.db.models import Max
from django.utils import translation
from django.utils.translation import gettext as _

from approvals import actions as approvals
from approvals import rules
from approvals.base import phrases
from approvals.base.errors import Invalid
from approvals.base.long_calls import long_call
from approvals.base.phrases import phrase
from approvals.base.text import storable_json
from approvals.card import editing
from approvals.models import Approval, Outcome, Status
from approvals.preview import Preview
from assistant.agent import catalog, contexts, provenance
from assistant.agent.arguments import InvalidArguments, parse
from assistant.agent.lease import Lease
from assistant.chat import calls
from assistant.chat.models import Item, Kind, ToolCall, Wait
from assistant.identity.errors import NeedsConnection, ServiceError
from assistant.tools import Args, Context, GuardedTool, ToolError, advice

OWNER = "chat"
ONLY_AN_ANSWER = phrase("Only the answer was asked for again. What was done stays done, and is not repeated.")


class ToolGone(ToolError):
    def __init__(self) -> None:
        super().__init__(phrase("This tool has been switched off, or is no longer yours to use."))


def request_approval(lease: Lease, call: ToolCall, tool: GuardedTool[Any], context: Context, args: Args) -> None:
    if not lease.root.may_act:
        raise rules.Refused(ONLY_AN_ANSWER)
    preview = provenance.trace(_preview(call, tool, context, args), lease.run.conversation_id, call=call, tool=tool)
    arguments = args.model_dump(mode="json")
    with lease.writing() as transcript:
        _refuse_repetition(call, arguments)
        approval = approvals.request(
            lease.run.user, owner=OWNER, action=tool.name, arguments=arguments, preview=preview, decider=tool.decider
        )
        calls.wait(transcript, call, Wait.APPROVAL, approval=approval)


def prepare(approval: Approval, call: ToolCall, arguments: dict[str, Any]) -> tuple[GuardedTool[Any], Context, Args]:
    """The tool behind an approval, signed in to the very account that the card names."""
    try:
        tool = catalog.find(call.run.agent, approval.requester, approval.action)
    except ToolError:
        raise ToolGone from None
    if not isinstance(tool, GuardedTool):
        raise ToolGone
    card = approval.card
    account_id = card.bound.get("account_id", "")
    context = contexts.for_call(
        tool,
        approval.requester,
        call,
        account_id=account_id,
        approval_id=str(approval.pk),
        approved=card,
        item_outcomes=approval.item_outcomes,
        record_items=partial(approvals.record_items, approval),
    )
    return tool, context, parse(tool, arguments)


def changed_preview(
    approval: Approval, call: ToolCall, tool: GuardedTool[Any], context: Context, args: Args
) -> Preview | None:
    """The card as it would be built now, if that is not what was approved."""
    fresh = provenance.trace(_preview(call, tool, context, args), call.run.conversation_id, earlier=approval.card)
    return None if provenance.untraced(fresh) == provenance.untraced(approval.card) else fresh


def what_changed(approval: Approval, fresh: Preview) -> str:
    """Why a request is asked again. It names parts and quotes no values, as it also goes into the audit log."""
    old, new = provenance.untraced(approval.card), provenance.untraced(fresh)
    facts = [fact for fact in (*new.facts, *old.facts) if (fact in old.facts) != (fact in new.facts)]
    with translation.override(approval.requester.last_language):
        parts = list(dict.fromkeys(fact.label if fact.own_label else _(fact.label) for fact in facts))
        others = {"account": _("the account"), "body": _("the text"), "marks": _("the warnings")}
        others |= {"signature": _("the signature"), "attachments": _("the attachments"), "quote": _("the quoted mail")}
        others |= {"diff": _("the diff"), "cautions": _("the warnings"), "publication": _("the warnings")}
        parts += [name for field, name in others.items() if getattr(old, field) != getattr(new, field)]
        changed = ", ".join(dict.fromkeys(parts)) or _(
            "what the card does not show, such as how an admin set the tool up"
        )
    return phrase("While it waited, this changed: %(changed)s", changed=changed)


def rebuild(approval: Approval, arguments: dict[str, Any]) -> tuple[dict[str, Any], Preview]:
    """Validate and judge the requester's edit."""
    call = ToolCall.objects.select_related("run").filter(approval=approval).first()
    if call is None:
        raise Invalid(_("This request can no longer be edited."))
    try:
        tool, context, args = prepare(approval, call, arguments)
        preview = _preview(call, tool, context, args)
    except NeedsConnection:
        raise Invalid(_("Connect the account again before you edit this request.")) from None
    except InvalidArguments as error:
        raise Invalid(editing.explain(error.faults)) from None
    except (ToolError, ServiceError) as error:
        raise Invalid(advice.for_people(phrases.translated(str(error)))) from None
    validated = args.model_dump(mode="json")
    typed = json.dumps(validated, ensure_ascii=False).replace("\\n", " ")
    return validated, provenance.trace(preview, call.run.conversation_id, earlier=approval.card, edit=typed)


def _preview(call: ToolCall, tool: GuardedTool[Any], context: Context, args: Args) -> Preview:
    # The digest must not depend on who builds the card, or in which language.
    with translation.override("en"), long_call():
        fields = tool.preview(context, args).model_dump(mode="json")
    if context.client is not None:
        fields["account"] = fields["account"] or context.api.account
        fields["bound"]["account_id"] = context.api.account_id
    if call.run.agent != catalog.MAIN:
        fields["agent"] = call.run.agent
    return Preview.model_validate(storable_json(fields))


def _refuse_repetition(call: ToolCall, arguments: dict[str, Any]) -> None:
    """A model that insists must not wear the user down with cards, nor double an action that may have happened."""
    items = Item.objects.filter(conversation_id=call.run.conversation_id)
    last_spoke = items.filter(kind=Kind.USER).aggregate(at=Max("position"))["at"] or 0
    since = items.filter(position__gt=last_spoke, kind=Kind.CALL)
    for earlier in Approval.objects.filter(call__item__in=since, action=call.name).select_related("call"):
        if arguments != earlier.arguments and call.arguments != earlier.call.arguments:
            continue
        if earlier.votes.filter(revise=True).exists():
            raise rules.Refused("this is the same request, and the user asked for changes to it.")
        if earlier.status in (Status.REJECTED, Status.CANCELLED, Status.EXPIRED):
            raise rules.Refused(f"the same request was just {earlier.status}. Wait for the user to ask for it again.")
        if earlier.outcome not in (Outcome.SUCCEEDED, Outcome.FAILED):
            raise rules.Refused("the same request has already been made.")
