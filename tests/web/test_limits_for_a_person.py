import pytest

from approvals.base.errors import Invalid
from assistant.chat import actions
from assistant.identity import keys


def test_one_key_too_many_is_refused_until_one_is_revoked(alice):
    made = [keys.create(alice, ["chat"])[0] for _ in range(keys.MOST_KEYS)]
    with pytest.raises(Invalid, match="Revoke one first"):
        keys.create(alice, ["chat"])
    keys.revoke(made[0])
    assert keys.create(alice, ["chat"])[0].revoked_at is None


def test_one_empty_chat_too_many_is_refused(alice, client, monkeypatch):
    monkeypatch.setattr(actions, "MOST_EMPTY", 2)
    client.force_login(alice)
    replies = [client.post("/api/conversations", {}, content_type="application/json") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [201, 201, 429]
