"""Runs inside `deputy shell`: one process adds all the practice accounts, as a command each would take minutes."""

import json
import sys
from datetime import timedelta

from django.utils import timezone

from approvals import actions as approvals
from approvals.models import Decider, Rule, StandingPermission, StandingRule
from assistant.abilities.operations.actions import save_operation
from assistant.abilities.operations.models import Operation
from assistant.identity import actions, connections, keys
from assistant.identity.models import User
from assistant.schedules.models import Schedule
from tests.chaos.ledger import PERMITTED, USES

EXPIRY_SECONDS = 5
SCHEDULES_APART = timedelta(seconds=1.5)


def main():
    """Reads the people's tokens and the job runner's address; prints everyone's API key."""
    given = json.load(sys.stdin)
    users = [actions.add_user("root", email="root@contoso.example", admin=True)]
    for name, tokens in given["tokens"].items():
        users.append(actions.add_user(name, email=f"{name}@contoso.example"))
        connections.import_tokens(users[-1], "microsoft", tokens)
    operation = Operation(name="restart server", description="Restarts it.", envelope="extra_vars", url=given["url"])
    save_operation(operation, given["secret"])
    operation.parameters.create(name="server")
    # Only the mails that nobody will decide go outside.
    rule = Rule(pattern="send_email", mark="external", decider=Decider.REQUESTER, expires_seconds=EXPIRY_SECONDS)
    approvals.save_rule(rule)
    approvals.save_standing_rule(StandingRule(pattern="send_email", allowed=True))
    for user in users[1:]:
        limit = {"account": user.email, "changes": [], "recipients": [PERMITTED]}
        terms = {"limit": limit, "expires_at": timezone.now() + timedelta(days=1)}
        StandingPermission.objects.create(user=user, action="send_email", title="Send a mail", most_uses=USES, **terms)
    print(json.dumps({user.username: keys.create(user, ["chat", "approve"])[1] for user in users}))


def add_schedules():
    """Reads each one's person and prompt. They come due one after another, and then not again for years."""
    for place, (name, prompt) in enumerate(json.load(sys.stdin), 1):
        due = {"cron": "0 0 29 2 *", "zone_name": "UTC", "next_at": timezone.now() + place * SCHEDULES_APART}
        Schedule.objects.create(user=User.objects.get(username=name), name=prompt, prompt=prompt, **due)
