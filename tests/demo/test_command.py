import os
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pytest
from playwright.sync_api import expect

from assistant.demo.model import Say
from assistant.identity.connections import connect_path
from tests.support.installation import MANAGE
from tests.support.services import wait_until


@pytest.fixture
def home(tmp_path):
    """A folder with a real installation's settings, none of which the demo may use."""
    (tmp_path / ".env").write_text(f"DATABASE_URL=sqlite:///{tmp_path}/real.sqlite3\nDEPUTY_LEASE_SECONDS=wrong\n")
    return tmp_path


def start(home, log, **variables):
    ours = ("DEPUTY_", "DJANGO_", "DATABASE_URL", "REDIS_URL")
    variables |= {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    variables |= {"XDG_DATA_HOME": str(home), "REDIS_URL": f"unix://{home}/none.sock"}
    with log.open("w") as file:
        command = [sys.executable, MANAGE, "demo", "--port", "0"]
        return subprocess.Popen(command, cwd=home, env=variables, stdout=file, stderr=file)


@contextmanager
def demo(home, **variables):
    process = start(home, log := home / "log", **variables)
    try:
        wait_until(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None, 120, "the demo to start")
        assert process.poll() is None, log.read_text()
        yield (url := re.search(r"running at (\S+)", log.read_text())[1])
    finally:
        process.terminate()
        process.wait(60)
    assert (process.returncode, "Traceback" in log.read_text()) == (0, False), log.read_text()
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(f"{url}/ping")


def sign_in(browsers, url, name, **options):
    page = browsers.open(url, **options)
    page.get_by_role("button", name="Microsoft").click()
    page.get_by_role("button", name=name).click()
    return page


def clear_today_on_a_phone(browsers, url):
    page = sign_in(browsers, url, "Alice Moreau", viewport={"width": 375, "height": 667})
    expect(page.get_by_role("heading", name="Today", exact=True)).to_be_visible()
    expect(page.get_by_role("link", name="Roadmap planning")).to_be_visible()
    for left in (4, 3, 2, 1):
        expect(approve := page.get_by_role("button", name="Approve")).to_have_count(left)
        approve.first.click()
    expect(page.get_by_text("All clear")).to_be_visible()
    page.reload()  # Only the cards that are in view keep themselves up to date.
    expect(page.locator('.approval-card[data-outcome="succeeded"]')).to_have_count(4)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.close()


def sign_in_and_ask(browsers, url, text):
    page = sign_in(browsers, url, "Bob")
    page.get_by_role("textbox", name="Message").fill(text)
    page.keyboard.press("Enter")
    return page


def test_a_newcomer_gets_from_the_command_to_a_sent_reply_and_later_returns_with_a_real_model(home, browsers, practice):
    with demo(home) as url:
        clear_today_on_a_phone(browsers, url)
        page = sign_in_and_ask(browsers, url, "Summarise my unread mail and reply to Ann")
        page.get_by_text("The model is a script").wait_for()
        for consent in ("Read your mail", "Send mail as you"):
            page.get_by_role("button", name="Connect Microsoft").click()
            page.get_by_text("Practice service.").wait_for()
            assert consent in page.locator("ul").inner_text()
            page.get_by_role("button", name="Bob").click()
        page.get_by_role("cell", name="Budget review: does Thursday work?").wait_for()
        page.get_by_role("button", name="Approve").click()
        page.get_by_role("paragraph").filter(has_text="Sent to ann@contoso.example.").last.wait_for()
        page.close()
        assert start(home, home / "second").wait(60) == 1
        assert f"already running, at {url}" in (home / "second").read_text()
    practice.model.default = Say("Hello from her own model.")
    with demo(home, **practice.model.environment()) as url:
        page = sign_in_and_ask(browsers, url, "Hello")
        for text in ("Hello from her own model.", "the model is yours", "Summarise my unread mail and reply"):
            page.get_by_text(text).first.wait_for()
        page.close()
    assert {path.name for path in home.iterdir()} == {".env", "deputy-demo", "log", "second"}


ANSWERS = {
    "What is on my calendar this week?": "Team stand-up",
    "List my Gitee repositories": "门店小程序",
    "List our Huawei Cloud IAM users": "ci-deploy",
    "Search the wiki for release": "Freeze on Monday",
    "What did I do on GitHub?": "Back off between retries",
    "Show my latest review": "Good to go",
    "Write my weekly report": "| Calendar | complete |",
}
APPROVED = {
    "Add a wiki page called Lunch saying that we eat at noon": ("Search the wiki for lunch", "we eat at noon"),
    "Remember that I like short answers": ("What do you remember?", "I like short answers"),
}


def sign_in_and_connect(browser):
    scopes = {"microsoft": ["Mail.Read", "Calendars.Read"], "github": ["repo"], "gitee": ["projects"]}
    browser.get("/sign-in/")
    for path in ("/sign-in/microsoft/", *(connect_path(*wish) for wish in scopes.items())):
        consent_page = browser.post(path, headers={"X-CSRFToken": browser.cookies["csrftoken"]}).url
        browser.post(consent_page, data={"account": "root"}).raise_for_status()
    browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]


@pytest.mark.slow
def test_each_part_works_in_the_demo_by_its_own_way_in(home):
    def ask(text):
        return browser.post("/invocations", json={"message": text}).json()

    def shows(url, text):
        wait_until(lambda: text in browser.get(url).text, 60, f"{text!r} at {url}")

    options = {"trust_env": False, "timeout": 60}
    with demo(home) as url, httpx2.Client(base_url=url, follow_redirects=True, **options) as browser:
        sign_in_and_connect(browser)
        for question, answer in ANSWERS.items():
            assert answer in ask(question)["response"]
        for request, (question, answer) in APPROVED.items():
            run = ask(request)
            card = f"/api/approvals/{run['approvals'][0]['id']}"
            browser.post(f"{card}/decision", json={"decision": "approve", "digest": browser.get(card).json()["digest"]})
            shows(f"/api/runs/{run['run_id']}", '"completed"')
            assert answer in ask(question)["response"]

        page = browser.post("/feishu/").text
        chat = re.search(r'href="([^"]+)/client/bot/open', page)[1] + "/client/chats/root"
        code = re.search(r'id="link-code"[^>]*>(\d{4}-[A-Z0-9]{4}-[A-Z0-9]{4})<', page)[1]
        for message, reply in ((code, "Linked to"), ("What do you remember?", "I like short answers")):
            browser.post(chat, json={"text": message}).raise_for_status()
            shows(chat, reply)

        trial = browser.post("/invocations/playground", data={"message": "List my Gitee repositories"}).url
        shows(trial, "tool_call_id")

        entra = re.search(r"ENTRA=(\S+)", (home / "log").read_text())[1]
        grant = {"grant_type": "password", "username": "root"}
        token = browser.post(f"{entra}/organizations/oauth2/v2.0/token", data=grant).json()["access_token"]
        with httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, **options) as portal:
            assert "short answers" in portal.post("/invocations", json={"message": "What do you remember?"}).text
            assert portal.get("/tasks").status_code == 403
