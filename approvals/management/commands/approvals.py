from typing import Any

from django.utils import timezone

from approvals import access, actions, quorum
from approvals.base.commands import Subcommands
from approvals.base.errors import Invalid
from approvals.base.text import for_terminal
from approvals.models import Approval, StandIn, Status
from approvals.stand_in_form import StandInForm
from approvals.terminal import card_text


class Command(Subcommands):
    help = "List and decide approvals, under the same rules as on the web."

    def add_verbs(self) -> None:
        listing = self.verb("list", self.list_approvals, lists=True)
        listing.add_argument("--status", choices=Status.values)
        listing.add_argument("--as", dest="name", help="only what this person may see")
        listing.add_argument("--limit", type=int, default=50, help="how many settled ones (50)")
        for name, method in (("show", self.card), ("approve", self.approve), ("reject", self.reject)):
            parser = self.verb(name, method)
            parser.add_argument("id")
            parser.add_argument("--as", dest="name", required=True, help="the person's user name")
            if name != "show":
                parser.add_argument("--comment", default="")
        naming = self.verb("stand-in", self.name_stand_in)
        naming.add_argument("person", help="who stands in")
        naming.add_argument("--for", dest="name", required=True, metavar="APPROVER")
        naming.add_argument("--since", metavar="T", help="a day or a time; by default, now")
        naming.add_argument("--until", required=True, metavar="T", help="the last day, or a time")
        self.verb("stand-ins", self.list_stand_ins, lists=True)
        self.verb("end-stand-in", self.end_stand_in).add_argument("name", metavar="APPROVER")

    def list_approvals(self, status: str | None, name: str | None, limit: int, as_json: bool, **options: Any) -> None:
        """Show everything that is pending, then the newest settled approvals."""
        if not 0 <= limit <= 1_000_000:
            raise Invalid("--limit must be from 0 to 1000000.")
        rows = access.approvals_of(self.find_user(name)) if name else Approval.objects.all()
        rows = (rows.filter(status=status) if status else rows).select_related("requester").order_by("-created_at")
        found = [*rows.filter(status=Status.PENDING), *rows.exclude(status=Status.PENDING)[:limit]]
        self.show(map(_row, found), as_json=as_json, empty="No approvals.")

    def card(self, id: str, name: str, **options: Any) -> None:
        """Print an approval's card, as this person would see it."""
        user = self.find_user(name)
        self.stdout.write(card_text(access.access_approval(user, id), user))

    def approve(self, id: str, name: str, comment: str, **options: Any) -> None:
        """Approve, as this person."""
        approval = self.decide(id, name, comment, approve=True)
        waiting = f"Recorded. It now waits for {quorum.awaiting(approval)}."
        self.stdout.write(for_terminal(waiting) if approval.status == Status.PENDING else "Approved.")

    def reject(self, id: str, name: str, comment: str, **options: Any) -> None:
        """Reject, as this person."""
        self.decide(id, name, comment, approve=False)
        self.stdout.write("Rejected.")

    def name_stand_in(self, name: str, **options: Any) -> None:
        """Name who decides in an approver's place for a period. Days are in the approver's time zone."""
        approver, form = self.find_user(name), StandInForm(options)
        with timezone.override(approver.zone):
            if not form.is_valid():
                raise Invalid(" ".join(f"{field}: {errors[0]}" for field, errors in form.errors.items()))
        named = form.save(approver)
        self.stdout.write(for_terminal(f"{named.person} stands in for {approver} until {named.ends_at:%F %R %Z}."))

    def list_stand_ins(self, as_json: bool, **options: Any) -> None:
        """Show the stand-ins of now and of the future."""
        rows = (
            {"approver": each.approver.username, "stand_in": each.person.username}
            | {"starts_at": each.starts_at, "ends_at": each.ends_at}
            for each in StandIn.objects.unended().select_related("approver", "person")
        )
        self.show(rows, as_json=as_json, empty="Nobody has a stand-in.")

    def end_stand_in(self, name: str, **options: Any) -> None:
        """End an approver's stand-in now."""
        self.stdout.write("Ended." if actions.end_stand_in(self.find_user(name)) else "They have no stand-in.")

    def decide(self, id: str, name: str, comment: str, *, approve: bool) -> Approval:
        # An id's content never changes, so naming the id names the digest.
        user, approval = self.find_user(name), access.find_approval(id)
        return actions.decide(approval, user, approve=approve, digest=approval.digest, comment=comment, via="command")


def _row(approval: Approval) -> dict[str, Any]:
    return {
        "id": approval.pk,
        "action": approval.action,
        "requester": approval.requester.get_username(),
        "marks": approval.marks,
        "status": approval.status,
        "awaiting": quorum.awaiting(approval),
        "outcome": approval.outcome,
        "expires_at": approval.expires_at,
    }
