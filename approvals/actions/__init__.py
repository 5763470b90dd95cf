"""Every change to an approval or a rule. Each is one transaction, with its audit entry."""

from approvals.actions.asking import (
    ask_again,
    cancel,
    cancel_all,
    edit,
    expire,
    has_lost_its_manager,
    is_stranded,
    reconsider,
    replace,
    request,
    withdraw,
)
from approvals.actions.deciding import approve_items, decide, inspect
from approvals.actions.own_clicks import record_items, save_draft, undo
from approvals.actions.performing import claim, fail_unclaimed, lapse, note_check, postpone, record_outcome
from approvals.actions.permitting import (
    remove_standing_rule,
    revoke_permission,
    revoke_permissions_of,
    save_standing_rule,
)
from approvals.actions.policy import note_role_change, remove_rule, save_rule, set_self_approval, set_stopped
from approvals.actions.rotating import rotate_audit_key, take_up_newest_key
from approvals.actions.standing_in import end_stand_in, name_stand_in

__all__ = [
    "approve_items",
    "ask_again",
    "cancel",
    "cancel_all",
    "claim",
    "decide",
    "edit",
    "end_stand_in",
    "expire",
    "fail_unclaimed",
    "has_lost_its_manager",
    "inspect",
    "is_stranded",
    "lapse",
    "name_stand_in",
    "note_check",
    "note_role_change",
    "postpone",
    "reconsider",
    "record_items",
    "record_outcome",
    "remove_rule",
    "remove_standing_rule",
    "replace",
    "request",
    "revoke_permission",
    "revoke_permissions_of",
    "rotate_audit_key",
    "save_draft",
    "save_rule",
    "save_standing_rule",
    "set_self_approval",
    "set_stopped",
    "take_up_newest_key",
    "undo",
    "withdraw",
]
