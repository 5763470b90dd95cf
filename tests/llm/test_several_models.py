import json

import pytest
from django.contrib.auth.models import Group
from django.core.management import CommandError

from approvals.audit.models import Entry
from approvals.base.errors import Invalid
from assistant.agent import actions
from assistant.demo.model import Fail, Say
from assistant.identity.models import Secret
from assistant.llm import endpoints


@pytest.fixture
def add(deputy, practice):
    def add(name, *flags):
        address = ["--url", f"{practice.model.url}/v1/chat/completions", "--model", f"{name}-1"]
        return deputy("models", "add", name, *address, "--key-stdin", *flags, stdin=f"{practice.model.key}\r\n")

    return add


def asked(chat):
    return chat.requests[-1]["model"]


def test_a_person_picks_a_model_and_switches_in_mid_chat(chat, add):
    add("big", "--price", "1000,0,0")
    chat.say("One", Say("1"))
    assert (asked(chat), chat.run.cost) == ("scripted-demo", 0)
    chat.say("Two", Say("2"), model="BIG")
    chat.say("Three", Say("3"))
    assert (asked(chat), chat.run.model, len(chat.requests[-1]["messages"])) == ("big-1", "big", 6)
    assert chat.run.cost > 0


def test_a_new_default_leaves_the_environments_model_as_default_by_name(chat, add, deputy):
    add("big", "--default")
    add("bigger", "--default")
    listed = json.loads(deputy("models", "list", "--json"))
    assert [(row["name"], row["default"]) for row in listed] == [("bigger", True), ("default", False), ("big", False)]
    chat.say("One", Say("1"))
    assert asked(chat) == "bigger-1"
    chat.say("Two", Say("2"), model="default")
    assert asked(chat) == "scripted-demo"


def test_a_groups_model_looks_to_others_like_one_that_does_not_exist(chat, chat_as, bob, add, client):
    Group.objects.create(name="legal").user_set.add(chat.user)
    add("private", "--group", "Legal", "--default")
    assert chat.say("Hello", Say("Hi")).model == "private"
    other = chat_as(bob)
    for name in ("private", "absent"):
        with pytest.raises(Invalid, match=rf"The model {name} is not available. Choose one of: default$"):
            other.say("Hello", model=name)
    assert other.say("Hello", Say("Hi")).model == "default"
    for user, offered in ((chat.user, True), (bob, False)):
        client.force_login(user)
        assert (">private</option>" in client.get("/").text) == offered


def test_a_chat_whose_model_is_gone_is_not_sent_to_another_unasked(chat, add, deputy, client):
    add("local")
    chat.say("A secret", Say("Noted."), model="local")
    deputy("models", "remove", "local")
    assert "local is not available" in chat.say("More").error
    assert (len(chat.requests), Secret.objects.count()) == (1, 0)
    client.force_login(chat.user)
    assert "local (not available)" in client.get(f"/chat/{chat.conversation.pk}/").text
    actions.retry(chat.run, "default")
    assert chat.work(Say("Here.")).status == "completed"


def test_the_api_takes_a_models_name(chat, add, client, api_key):
    add("big")
    headers = {"Authorization": f"Bearer {api_key(chat.user, 'chat')}"}

    def post(model):
        body = {"message": "Hi", "model": model, "wait": False}
        return client.post("/invocations", body, content_type="application/json", headers=headers)

    assert (post("absent").status_code, post("absent").json()["code"]) == (422, "unknown_model")
    run_id = post("big").json()["run_id"]
    chat.queue.work()
    assert client.get(f"/api/runs/{run_id}", headers=headers).json()["model"] == "big"


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("Big", [], "has this name already"),
        ("default", [], "belongs to the model in DEPUTY_LLM_URL"),
        ("two words", [], "no spaces"),
        ("x", ["--url", "http://models.contoso.example"], "must use https"),
        ("x", ["--price", "1,2"], "three prices"),
        ("x", ["--price", "1,nan,-2"], "three prices"),
        ("x", ["--context", "5"], "1000"),
        ("x", ["--group", "nobody"], "no group named"),
        ("x", ["--profile", "acme"], "invalid choice"),
    ],
)
def test_a_mistake_in_adding_a_model_is_named(add, name, flags, words):
    add("big")
    with pytest.raises(CommandError, match=words):
        add(name, *flags)
    assert [row.name for row in endpoints.listed()] == ["default", "big"]


def test_the_command_tests_a_model_and_never_shows_its_key(add, deputy, practice):
    said = add("big") + deputy("models", "test", "big") + deputy("models", "list")
    assert "big answers, and calls tools" in said
    assert practice.model.key not in said + str(list(Entry.objects.values()))
    practice.model.script(Fail(404, "No such model"))
    with pytest.raises(CommandError, match="No such model"):
        deputy("models", "test", "big")


def test_an_admin_adds_a_model_in_the_admin_and_its_key_does_not_follow_a_new_address(client, root, practice):
    client.force_login(root)
    form = {"name": "big", "url": f"{practice.model.url}/v1", "model": "big-1", "key": practice.model.key}
    assert client.post("/admin/llm/languagemodel/add/", form).status_code == 302
    assert endpoints.named("big").key == practice.model.key
    address = f"/admin/llm/languagemodel/{endpoints.listed()[1].pk}/change/"
    page = client.get(address)
    assert practice.model.key not in page.text
    shown = {field.name: field.value() or "" for field in page.context["adminform"].form}
    assert client.post(address, shown | {"url": practice.jobs.url}).status_code == 302
    assert (endpoints.named("big").key, Secret.objects.count()) == ("", 0)
