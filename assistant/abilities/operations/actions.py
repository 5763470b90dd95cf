from urllib.parse import urlsplit

from approvals import actions as approvals
from approvals.audit import actions as audit
from approvals.base.phrases import phrase
from approvals.models import Approval
from assistant.abilities.operations.models import Operation
from assistant.identity import secrets
from assistant.identity.models import User


@audit.atomic()
def save_operation(operation: Operation, secret: str = "", by: User | None = None) -> None:
    """A new URL clears the secret, so that nobody can collect it by pointing the operation at their own server."""
    moved = operation.moved
    before = Operation.objects.filter(pk=operation.pk).first()
    operation.save()
    if before and (not operation.enabled or operation.name != before.name):
        _cancel_requests(before)
    audit.record(
        "operation.saved",
        actor=by,
        target=operation,
        name=operation.name,
        host=urlsplit(operation.url).hostname,
        enabled=operation.enabled,
        destructive=operation.destructive,
        secret=operation.store_secret(secret, clear=moved),
    )


@audit.atomic()
def delete_operation(operation: Operation, by: User | None = None) -> None:
    audit.record("operation.deleted", actor=by, target=operation, name=operation.name)
    secrets.delete(operation.secret_name)
    _cancel_requests(operation)
    operation.delete()


def _cancel_requests(operation: Operation) -> None:
    for approval in Approval.objects.open().filter(action="run_operation", arguments__name=operation.name):
        approvals.cancel(approval, phrase("An admin has switched this operation off, renamed it or removed it."))
