from typing import Any

from approvals import access, actions, quorum
from approvals.base.commands import Subcommands
from approvals.base.errors import Invalid
from approvals.base.text import for_terminal
from approvals.models import Approval, Status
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
