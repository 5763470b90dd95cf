import pytest

from assistant.agent import doctor
from assistant.demo.model import Calls, Fail, Say
from assistant.llm import endpoints

OLLAMA = {"models": [{"name": "any:latest", "context_length": 4096}]}


@pytest.fixture
def form(client, root, practice, settings):
    settings.DEPUTY_LLM_URL = settings.DEPUTY_LLM_MODEL = settings.DEPUTY_LLM_KEY = ""
    client.force_login(root)
    return {"url": f"{practice.model.url}/v1/", "model": "any", "key": f" {practice.model.key}\n"}


def current():
    endpoint = endpoints.default()
    return endpoint.url, endpoint.model, endpoint.key


def test_the_admin_names_a_model_which_is_tested_with_the_real_tools_and_saved(client, form, practice):
    page = client.post("/setup/", form, follow=True)
    assert "ready to chat" in page.text
    assert practice.model.key not in page.text
    assert current() == (f"{practice.model.url}/v1", "any", practice.model.key)
    first, second = (seen.json for seen in practice.model.received("POST", "/v1/*"))
    assert "send_email" in [tool["function"]["name"] for tool in first["tools"]]
    assert second["messages"][-1]["role"] == "tool"


def test_a_second_model_is_added_beside_the_first_and_can_be_changed(client, form, practice):
    client.post("/setup/", form)
    client.post("/setup/", form | {"name": "big", "model": "big-1"})
    assert "has this name already" in client.post("/setup/", form | {"name": "big"}).text
    client.post("/setup/?edit=big", form | {"name": "big", "model": "big-2", "key": "", "is_default": "on"})
    assert [row.name for row in endpoints.listed()] == ["big", "default"]
    assert current()[1:] == ("big-2", practice.model.key)


def test_a_model_that_fails_the_test_is_not_saved(client, form):
    page = client.post("/setup/", form | {"key": "wrong"}).text
    assert "refused the key (401)" in page
    assert "An admin must" not in page
    assert endpoints.listed() == []


@pytest.mark.parametrize(
    ("replies", "words"),
    [
        ([Say("Ready.")], "called no tool"),
        ([Say("<tool_call>{}</tool_call>")], "chat template"),
        ([Calls(("remember", {"text": "x"})), Fail(400, "Unknown role")], "Unknown role"),
    ],
)
def test_a_model_that_cannot_use_tools_fails_the_test(client, form, practice, replies, words):
    practice.model.script(*replies)
    assert words in client.post("/setup/", form).text
    assert endpoints.listed() == []


def test_an_address_that_says_ok_to_anything_fails_the_test(client, form, practice):
    practice.model.fail("*", "*", body={"status": "ok"}, times=9)
    assert "not as a model server does" in client.post("/setup/", form).text
    assert endpoints.listed() == []


def test_after_a_failed_test_the_key_is_asked_for_and_not_blamed(client, form, practice):
    failed = client.post("/setup/", form | {"url": f"{practice.model.url}/v2"})
    assert practice.model.key not in failed.text
    again = client.post("/setup/", form | {"key": "", "had_key": failed.context["form"]["had_key"].value()})
    assert "Enter the key again" in again.text
    assert "refused the key" not in again.text
    assert not again.context["form"]["had_key"].value()


@pytest.mark.parametrize("profile", ["ollama", ""])
def test_ollamas_small_context_is_named_with_its_fix(client, form, practice, profile):
    practice.model.fail("GET", "/api/ps", body=OLLAMA, times=9)
    assert "OLLAMA_CONTEXT_LENGTH" in client.post("/setup/", form | {"profile": profile}, follow=True).text
    assert [(each.state, "OLLAMA_CONTEXT_LENGTH" in each.detail) for each in doctor.check()] == [
        ("ok", False),
        ("warning", True),
    ]


def test_the_stored_key_goes_only_to_the_address_that_it_was_given_for(client, form, practice):
    client.post("/setup/", form)
    client.post("/setup/", form | {"model": "other", "key": ""})
    assert current()[1:] == ("other", practice.model.key)

    client.post("/setup/", form | {"url": practice.jobs.url, "key": ""})
    assert practice.jobs.requests
    assert practice.model.key not in str(practice.jobs.requests)


def test_the_environment_wins(client, form, settings):
    client.post("/setup/", form)
    settings.DEPUTY_LLM_URL, settings.DEPUTY_LLM_MODEL = "https://models.contoso.example", "big"
    assert current() == ("https://models.contoso.example", "big", "")
    assert "cannot be changed here" in client.get("/setup/").text


def test_the_companys_instructions_reach_every_chat_within_their_limit(client, root, chat):
    client.force_login(root)
    assert "at most 4000" in client.post("/setup/", {"instructions": "x" * 4001}).text
    client.post("/setup/", {"instructions": "Say Contoso,\r\nnever “the firm”."})
    chat.say("Hello", Say("Hi"))
    assert "Say Contoso,\nnever “the firm”." in chat.requests[0]["messages"][0]["content"]


def test_only_an_admin_sees_the_page(client, alice):
    client.force_login(alice)
    assert client.get("/setup/").status_code == 403
