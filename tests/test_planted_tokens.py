"""Credentials stay in the vault: known ones are planted, used in flows that work and fail, and looked for."""

import logging
from base64 import b64encode

import pytest
from allauth.socialaccount.models import SocialAccount
from django.apps import apps
from django.contrib import admin
from django.db import connection
from django.urls import reverse

from approvals.audit.models import Action
from approvals.models import Approval
from assistant.agent import actions
from assistant.chat.models import Usage
from assistant.demo.model import Calls, Fail, Say
from assistant.llm import actions as models
from assistant.llm.models import LanguageModel
from assistant.monitoring import totals
from assistant.monitoring.models import Sample
from tests.support.calls import LIST_MAIL, STAR, mail, operation, transfer

REPOSITORIES = ("github_list_repositories", {})
GITEE = ("gitee_list_repositories", {})


def echo(service, method, path, secrets, status):
    """Make the service quote the credentials in an error, as careless ones do."""
    quoted = f"Bad token {' '.join(secrets)}"
    service.fail(method, path, status=status, body={"message": quoted, "error": {"code": "Bad", "message": quoted}})


def database_dump():
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            yield from map(repr, cursor.fetchall())


def admin_pages():
    for model in filter(admin.site.is_registered, apps.get_models()):
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        yield reverse(f"{name}_changelist")
        if model not in (Sample, Usage, Action):  # These reports have no page for a single row.
            yield from (reverse(f"{name}_change", args=[row.pk]) for row in model._default_manager.all()[:5])


@pytest.mark.scaled
def test_no_credential_reaches_the_database_a_log_a_page_the_queue_or_the_model(
    chat, practice, operations, root, auditor, connect, api_key, client, settings, caplog, deputy
):
    for name in ("assistant", "approvals", "config", "sandbox"):
        caplog.set_level(logging.DEBUG, name)
    models.save_model(
        LanguageModel(name="other", url=f"{practice.model.url}/v1", model="any"), practice.model.key, by=root
    )
    settings.DEPUTY_LLM_URL = settings.DEPUTY_LLM_KEY = ""
    connect(chat.user, "gitee")
    key, alice = api_key(chat.user, "chat"), practice.people["alice"]

    practice.entra.expire("alice")
    practice.gitee.expire("alice")
    chat.say("Read", Calls(LIST_MAIL, REPOSITORIES, GITEE), Say("Read."))
    assert [call.status for call in chat.calls] == ["succeeded"] * 3
    echo(practice.graph, "GET", "*/messages", practice.entra.issued[-2:], 400)
    echo(practice.github, "GET", "*/repos", practice.github.issued[-1:], 422)
    echo(practice.gitee, "GET", "*/repos", practice.gitee.issued[-2:], 400)
    usual, practice.model.default = practice.model.default, Fail(400, f"Bad key {practice.model.key}")
    assert "Bad key" in chat.say("Fail", Calls(LIST_MAIL, REPOSITORIES, GITEE)).error
    assert all("Bad token" in call.result for call in chat.calls[-3:])
    practice.model.default = usual
    actions.retry(chat.run)
    chat.work(Say("Failed."))

    chat.say("Act", Calls(mail(), STAR, transfer()), Calls(operation()))
    practice.graph.fail("POST", "*/sendMail", drop="before")
    echo(operations, "POST", "*", [operations.secret], 200)
    for card in chat.cards:
        chat.decide(card)
    chat.decide(chat.card, Say("Done."), Say("Done."), by=root)
    assert sorted(Approval.objects.values_list("outcome", flat=True)) == ["succeeded", "succeeded", "unknown"]
    practice.entra.revoke("alice")
    assert chat.say("Again", Calls(LIST_MAIL)).status == "waiting"

    SocialAccount.objects.create(user=chat.user, provider="microsoft", uid=f"{alice.tid}:{alice.oid}")
    front_end_tokens = [practice.entra.id_token("alice", scp="chat", **claims) for claims in ({}, {"exp": 1})]
    answers = [client.get("/api/conversations", headers={"Authorization": f"Bearer {t}"}) for t in front_end_tokens]
    assert [answer.status_code for answer in answers] == [200, 401]

    totals.store()  # So that the metrics' labels are searched too.
    assert Sample.objects.exists()

    own = ["/", f"/chat/{chat.conversation.pk}/", "/connections/", "/account/", "/approvals/", "/api/approvals"]
    own += [
        f"/api/conversations/{chat.conversation.pk}/messages",
        *(each.get_absolute_url() for each in Approval.objects.all()),
    ]
    pages = [answer.text for answer in answers]
    for user, paths in ((chat.user, own), (root, ["/setup/", *admin_pages()]), (auditor, admin_pages())):
        client.force_login(user)
        replies = [client.get(path, follow=True) for path in paths]
        assert user != chat.user or {reply.status_code for reply in replies} == {200}
        pages += [reply.text for reply in replies]

    places = {
        "database": list(database_dump()),
        "log": caplog.text,
        "pages": pages,
        "commands": [
            deputy("connections", "list"),
            deputy("apikeys", "list"),
            deputy("audit", "export", "--format", "csv"),
        ],
        "queue": chat.queue.seen,
        "model requests": chat.requests,
    }
    secrets = [*practice.entra.issued, *practice.github.issued, *practice.gitee.issued]
    secrets += [practice.model.key, operations.secret, key, settings.DEPUTY_ENTRA_CLIENT_SECRET]
    secrets += [settings.DEPUTY_GITHUB_CLIENT_SECRET, settings.DEPUTY_GITEE_CLIENT_SECRET, *front_end_tokens]
    assert len(secrets) > 9
    assert all(places.values())
    forms = [form for secret in secrets for form in (secret, b64encode(secret.encode()).decode())]
    texts = {place: str(content) for place, content in places.items()}
    assert [(place, form) for place, text in texts.items() for form in forms if form in text] == []
