"""The card's sentences, for one reader, in the active language and time zone."""

from datetime import datetime
from typing import Any, NamedTuple

from django.utils import formats, timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals import owners, quorum
from approvals.base import phrases
from approvals.card.reveal import has_hidden
from approvals.models import MARKS, Approval, Decider, Outcome, Requirement, Status
from approvals.preview import Fact, ItemState, Mark, Origin, Preview
from approvals.waiting import Wait


class State(NamedTuple):
    label: str
    tone: str
    icon: str
    sentence: str = ""


def translated(message: str) -> str:
    return _(message) if message else ""  # The empty message's translation is the catalogue's header.


def with_name(message: str, name: str) -> str:
    """A stored message id, which may have a %(name)s, and any other percent sign."""
    return translated(message).replace("%(name)s", name)


def label(fact: Fact) -> str:
    return fact.label if fact.own_label else translated(fact.label)


def moment(at: datetime, *, dated: bool = False) -> str:
    at, today = timezone.localtime(at), timezone.localdate()
    if at.date() == today and not dated:
        return formats.date_format(at, "H:i")
    # Translators: date formats, in the letters of Django's `date` filter.
    return formats.date_format(at, _("j M, H:i") if at.year == today.year else _("j M Y, H:i"))


def origin(source: Origin, requester: str = "") -> str:
    """`requester` is that person's name if the reader is someone else."""
    names = {"name": requester}
    if source.kind == "typed":
        return _("%(name)s typed it") % names if requester else _("you typed it")
    if source.kind == "thread":
        return _("from the thread")
    if source.kind == "event":
        return _("from the event")
    if source.kind == "known":
        return translated(source.source)
    if source.kind == "nowhere" and requester:
        return _("appears nowhere in %(name)s’s conversation") % names
    if source.kind == "nowhere":
        return _("appears nowhere in this conversation")
    return _("first seen in %(place)s") % {"place": _place(source)}


def _place(source: Origin) -> str:
    place = with_name(source.source, source.name) or _("something the assistant read")
    return _(", ").join([place, moment(source.at)]) if source.at else place


def warnings(card: Preview, requester: str = "") -> list[tuple[str, str]]:
    """Each as (tone, sentence), the gravest first."""
    found = []
    for fact in card.facts:
        if fact.resembles:
            sentence = _("%(value)s looks like %(domain)s, but is a different domain.")
            found.append(("danger", sentence % {"value": fact.value, "domain": fact.resembles}))
    if card.disclosed and card.publication:
        sentence = _("This repeats something from %(place)s, which readers of %(name)s may not be meant to see.")
        names = {"place": _place(card.disclosed), "name": card.publication.repository}
        found.append(("danger" if card.publication.public else "warning", sentence % names))
    if Mark.UNTRUSTED in card.marks:
        found += [("danger", sentence) for sentence in _untrusted(card, requester)]
    if Mark.DESTRUCTIVE in card.marks:
        found.append(("danger", _("This can destroy something, and may be impossible to undo.")))
    for caution in card.cautions:
        sentence = with_name(caution.message, caution.name)
        found.append(("danger" if caution.grave else "warning", sentence))
    if card.publication and card.publication.public:
        found.append(
            ("warning", _("%(name)s is public: anyone can read this.") % {"name": card.publication.repository})
        )
    elif Mark.EXTERNAL in card.marks:
        found.append(("warning", _("This goes outside your organisation.")))
    if any(map(has_hidden, [card.text, card.diff, *(fact.value for fact in card.facts)])):
        found.append(("warning", _("The text holds invisible characters. They are spelled out below.")))
    return sorted(found, key=lambda warning: warning[0] != "danger")


def _untrusted(card: Preview, requester: str) -> list[str]:
    strange = [fact for fact in card.facts if fact.origin and fact.origin.kind in ("read", "nowhere")]
    if card.disclosed and not (strange or card.suspicion):
        return []  # That has a sentence of its own.
    if card.suspicion is None or (strange and card.suspicion.kind in ("unasked", "after")):
        return [_not_typed(strange, requester)]
    sentence = {
        "unasked": _("The request did not seem to ask for this, but %(place)s does. It may be steering the assistant."),
        "copied": _("This repeats a passage of %(place)s to someone outside."),
        "redirected": _("The mail claims to be a colleague’s, but its replies go outside your organisation."),
        "after": _("An earlier card of this request had a warning, so the assistant may still be steered."),
    }[card.suspicion.kind] % {"place": card.suspicion.origin and _place(card.suspicion.origin)}
    return [sentence, *([_not_typed(strange, requester)] if strange else [])]


def _not_typed(strange: list[Fact], requester: str) -> str:
    values = list(dict.fromkeys(fact.value for fact in strange))
    names = {"name": requester, "values": _(", ").join(values) if 0 < len(values) <= 3 else _("some of this")}
    first = _("%(name)s did not type %(values)s.") if requester else _("You did not type %(values)s.")
    if strange and all(fact.origin and fact.origin.kind == "nowhere" for fact in strange):
        return first % names + " " + _("The assistant may have guessed, so check before you approve.")
    return first % names + " " + _("Something that the assistant read may be trying to steer it.")


def grounds(approval: Approval) -> str:
    """Which rules are asking, and whether what they ask about can be undone."""
    sentences = [_rule(rule) for rule in approval.rules or ()]
    if approval.rules == []:
        sentences.append(_("Deputy asks before this by default."))
    wants_manager = any(rule["decider"] == Decider.MANAGER for rule in approval.rules or ())
    if wants_manager and not approval.requirements.filter(decider=Decider.MANAGER).exists():
        sentences.append(_("With no manager, the admins decide."))
    undoable = approval.card.items and owners.action_of(approval).undoable
    return " ".join([*sentences, _("It can be undone afterwards.") if undoable else _("It has no Undo.")])


def _rule(rule: dict[str, Any]) -> str:
    if rule["name"]:
        return _("Asked by the rule “%(name)s”.") % rule
    when = rule["when"] and _("when marked %(mark)s") % {"mark": dict(MARKS)[rule["when"]]}
    scope = filter(None, [rule["pattern"], when, rule["for"] and _("for %(group)s") % {"group": rule["for"]}])
    return _("Asked by rule %(id)s (%(scope)s).") % {"id": rule["id"], "scope": _(", ").join(scope)}


def deciders(lacking: list[tuple[Requirement, int]]) -> str:
    return _(" and ").join(_decider(need, count) for need, count in lacking)


def _decider(need: Requirement, count: int) -> str:
    names = {"count": count, "group": need.group_name}
    if need.decider == Decider.MANAGER:
        manager = need.approval_id and quorum.manager_of(need.approval.requester_id).first()
        return _("%(name)s (manager)") % {"name": manager} if manager else _("the manager")
    if need.decider == Decider.ADMINS:
        if need.quorum == 1:
            return _("an admin")
        return _("one more admin") if count == 1 else _("%(count)d admins") % names
    if need.quorum == 1:
        return _("someone in %(group)s") % names
    return _("one more person in %(group)s") % names if count == 1 else _("%(count)d people in %(group)s") % names


def state(approval: Approval, *, readers_turn: bool = False) -> State:
    if approval.status == Status.EXPIRED or approval.is_overdue:
        return State(_("Expired"), "quiet", "clock", _("Time ran out, so nothing was done."))
    if approval.status == Status.PENDING:
        name = _("Needs your decision") if readers_turn else _("Waiting")
        return State(name, "accent" if readers_turn else "info", "shield" if readers_turn else "clock")
    if approval.status == Status.REJECTED and approval.votes.filter(revise=True).exists():
        return State(_("Changes asked for"), "quiet", "edit", _("Nothing was done."))
    if approval.status == Status.REJECTED:
        return State(_("Rejected"), "quiet", "close", _("Nothing was done."))
    if approval.status == Status.CANCELLED:
        return State(
            _("Cancelled"), "quiet", "close", phrases.translated(approval.reason) + " " + _("Nothing was done.")
        )
    detail = phrases.translated(approval.outcome_detail)
    if undone := sum(outcome["state"] == ItemState.UNDONE for outcome in approval.item_outcomes):
        label = _("Partly undone") if approval.can_be_undone else _("Undone")
        return State(label, "quiet", "retry", _("Changes undone: %(count)d.") % {"count": undone})
    if approval.outcome == Outcome.SUCCEEDED:
        done, said = approval.preview.get("done") or gettext_noop("Done"), approval.outcome_detail
        return State(translated(done), "success", "check", "" if said.rstrip(".") == done else detail)
    if approval.outcome == Outcome.FAILED:
        return State(_("Failed"), "danger", "alert", detail)
    if approval.outcome == Outcome.UNKNOWN:
        advice = _("Deputy will not try again. Check whether it happened before you repeat it.")
        return State(_("Outcome unknown"), "warning", "alert", f"{detail} {advice}".strip())
    if approval.outcome:
        return State(_("Running"), "info", "clock")
    wait = wait_of(approval)
    return State(_("Approved"), "info", "clock", "" if wait.waits_for == "turn" else wait.sentence)


def wait_of(approval: Approval) -> Wait:
    """For a request that is open or running, as told to its requester."""
    if approval.outcome:
        return Wait("nothing", _("It has started, and can no longer be withdrawn."))
    if approval.status == Status.PENDING and not approval.confirmed:
        return Wait("you", _("Waiting for your decision."), button=_("Review"), path=approval.get_absolute_url())
    if approval.status == Status.PENDING:
        return Wait("others", next_step(approval))
    if obstacle := owners.of(approval).obstacle(approval):
        return obstacle
    if approval.not_before and approval.not_before > timezone.now():
        sentence = _("The service asked for a pause. Deputy tries again at %(time)s.")
        return Wait("retry", sentence % {"time": moment(approval.not_before)}, until=approval.not_before)
    return Wait("turn", _("Approved, and about to start."))


def next_step(approval: Approval, requester: str = "") -> str:
    if approval.status != Status.PENDING or approval.is_overdue:
        return ""
    needs = list(approval.requirements.all())
    if not approval.confirmed and requester:
        return _("Waiting for %(name)s.") % {"name": requester}
    if not needs:
        return ""
    if quorum.unmeetable(needs, approval.requester_id):
        return _("Too few approvers are left for this. Ask an admin to add one.")
    if approval.confirmed:
        return _("Waiting for %(who)s.") % {"who": deciders(quorum.missing(approval, needs) or [(needs[0], 1)])}
    if quorum.may_self_approve(approval.requester_id):
        needs = [need for need in needs if need.decider != Decider.ADMINS]
    if not needs:
        return _("As the only admin, you approve this yourself.")
    return _("After you, %(who)s must approve.") % {"who": deciders([(need, need.quorum) for need in needs])}
