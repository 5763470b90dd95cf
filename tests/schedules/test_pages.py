import pytest
from django.test import Client

from assistant.demo.model import Say
from assistant.prompts import actions as prompts
from assistant.prompts.models import SavedPrompt
from assistant.schedules import actions
from assistant.schedules.models import Schedule

NEW = {"prompt": "Write my report", "cron": "0 16 * * 5"}
FORM = {"prompt": "<b>Report</b>", "repeat": "weekly", "weekdays": [0, 4], "at": "16:00", "zone_name": "Asia/Tokyo"}


def as_user(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def api(alice, api_key):
    client = Client(headers={"authorization": f"Bearer {api_key(alice, 'chat')}"})
    return lambda method, path="", **body: getattr(client, method)(
        f"/api/schedules{path}", body, content_type="application/json"
    )


def test_a_program_makes_runs_pauses_and_deletes_one(api, queue):
    made = api("post", **NEW, timezone="asia/shanghai")
    path, shown = f"/{made.json()['id']}", made.json()
    assert (made.status_code, shown["paused"], shown["last_run_id"]) == (201, False, None)
    assert (shown["timezone"], shown["next_at"][11:16], api("get").json()["items"]) == (
        "Asia/Shanghai",
        "08:00",
        [shown],
    )
    assert api("post", f"{path}/run").json()["last_run_id"] == str(Schedule.objects.get().firings.get().run_id)
    assert api("patch", path, paused=True).json()["next_at"] is None
    assert api("patch", path, cron="0 9 * * *").json()["paused"]
    assert api("patch", path, paused=False).json()["next_at"][11:16] == "01:00"
    assert (api("delete", path).status_code, api("get", path).status_code) == (204, 404)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"timezone": "Mars/Olympus"}, "'Mars/Olympus' is not a time zone"),
        ({"cron": "*/5 * * * *"}, "too frequent"),
        ({"prompt": " "}, "Say what"),
        ({"prompt": "x" * 4001}, "at most 4,000"),
        ({"name": "x" * 81}, "at most 80"),
    ],
)
def test_bad_input_is_refused_with_the_cause_and_changes_nothing(api, fault, cause):
    before = api("post", **NEW).json()
    for refusal in (api("post", **NEW | fault), api("patch", f"/{before['id']}", **fault)):
        assert (refusal.status_code, cause in refusal.json()["detail"]) == (422, True)
    assert api("get").json()["items"] == [before]


def test_a_person_has_at_most_twenty(api):
    assert [api("post", **NEW).status_code for _ in range(21)] == [201] * 20 + [409]


@pytest.mark.parametrize("decider", ["admins", "deny"])
def test_the_page_and_the_api_are_no_way_around_a_rule(api, alice, root, add_rule, decider):
    path = f"/{api('post', **NEW).json()['id']}"
    add_rule("create_schedule", decider)
    assert (api("post", **NEW).status_code, api("patch", path, prompt="Other").status_code) == (403, 403)
    assert as_user(alice).post("/today/", {"at": "07:30"}).status_code == 422
    assert (api("patch", path, paused=True).status_code, Schedule.objects.count()) == (200, 1)


def test_someone_elses_looks_like_none_even_to_an_admin(alice, root):
    id, admin = actions.create(alice, **NEW).pk, as_user(root)
    tries = [admin.get(f"/schedules/{id}/"), admin.post(f"/schedules/{id}/act/", {"does": "run"})]
    tries += [admin.get(f"/api/schedules/{id}"), admin.delete(f"/api/schedules/{id}"), admin.get("/api/schedules/x")]
    assert {each.status_code for each in tries} == {404}


def test_the_form_needs_no_cron_and_keeps_what_was_typed(alice):
    client = as_user(alice)
    refused = client.post("/schedules/new/", FORM | {"weekdays": []})
    assert (refused.status_code, "&lt;b&gt;Report" in refused.text) == (422, True)
    page = client.post("/schedules/new/", FORM).url
    assert Schedule.objects.get().cron == "0 16 * * 1,5"
    assert "Every Monday, Friday at 16:00 (Asia/Tokyo)" in client.get("/schedules/").text
    client.post(page, FORM | {"repeat": "monthly", "day": 3})
    assert Schedule.objects.values_list("cron", "prompt").get() == ("0 16 3 * *", "<b>Report</b>")
    assert "<b>Report" not in client.get(page).text


def test_a_run_is_unread_in_the_chat_list_until_it_is_opened(chat, schedule, come):
    come(schedule, Say("Done."))
    client = as_user(chat.user)
    assert 'class="unread"' in client.get("/chat/list/").text
    assert "Finished" in client.get(schedule.get_absolute_url()).text
    assert "Sent by a schedule" in client.get(f"/chat/{chat.conversation.pk}/").text
    assert 'class="unread"' not in client.get("/chat/list/").text


def test_a_new_chat_offers_ones_own_saved_prompts_and_the_companys(alice, bob, root):
    for user, title in ((alice, "Hers"), (bob, "His"), (root, "Ours")):
        as_user(user).post("/prompts/", {"title": title, "text": f'"><i>{title}', "for_everyone": "on"})
    page = as_user(alice).get("/").text
    assert [f'data-fills="&quot;&gt;&lt;i&gt;{title}"' in page for title in ("Hers", "His", "Ours")] == [
        True,
        False,
        True,
    ]
    ours, hers = SavedPrompt.objects.get(user=None), SavedPrompt.objects.get(user=alice)
    assert as_user(alice).post(f"/prompts/{ours.pk}/", {"delete": ""}).status_code == 404
    assert as_user(root).get(f"/prompts/{hers.pk}/").status_code == 404
    as_user(root).post(f"/prompts/{ours.pk}/", {"delete": ""})
    assert SavedPrompt.objects.count() == 2


def test_saved_prompts_have_a_limit(alice, monkeypatch):
    monkeypatch.setattr(prompts, "MOST_PROMPTS", 1)
    answers = [as_user(alice).post("/prompts/", {"title": "A", "text": "Kept text"}) for _ in range(2)]
    assert [each.status_code for each in answers] == [302, 422]
    assert "which is the most" in answers[1].text
