from tests.e2e.screenshots.visitor import DECIDE
from tests.support.accessibility import unseen_focus


def connections(stage):
    stage.person("mallory").go("/connections/").shoot("connections-none")
    stage.person("mallory").go("/connections/github/#paste").shoot("connections-paste")
    stage.person("alice").ask("What is in my inbox?").go("/connections/").shoot("connections")


def account(stage):
    alice = stage.person("alice").go("/account/").click(".new-key summary")
    alice.fill(**{"key-name": "Weekly report script"}).page.locator(".new-key [type=checkbox]").first.check()
    alice.click(".new-key .primary").shoot("account-new-key").go("/account/").shoot("account")


def memory(stage):
    bob = stage.person("bob").go("/memory/").shoot("memory-empty")
    for text in ("I work from Lisbon on Fridays", "Sign my mails with “Best, Bob”"):
        bob.fill(text=text).click("main form:has(textarea) .primary")
    bob.shoot("memory")


def feishu(stage):
    stage.person("alice").go("/feishu/").shoot("feishu").click("main .primary").shoot("feishu-code")


def playground(stage):
    root = stage.person("root").go("/invocations/playground").shoot("playground")
    root.click("a[href$=send_email]").shoot("playground-tool")
    root.go("/invocations/playground").fill(message="Remember that I like tea").click("main form .primary")
    root.see(DECIDE).shoot("playground-trial")


def errors(stage):
    stage.expected += ["status of 400", "status of 403", "status of 404"]
    alice = stage.person("alice")
    alice.go("/nowhere").shoot("error-404").go("/setup/").shoot("error-403")
    alice.go("/chat/list/?cursor=x").shoot("error-400")
    stranger = stage.visit(stage.demo.url)
    stranger.page.context.clear_cookies()
    stranger.click("[formaction*=microsoft]").shoot("error-stale-form")
    stranger.go("/").click("[formaction*=microsoft]").click("[value=stranger]").shoot("error-not-a-member")


def api_reference(stage):
    stage.person("root").go("/docs").see(".opblock").shoot("api-reference")


def keyboard(stage):
    root = stage.person("root").ask("Remember that I like coffee", DECIDE)
    chat, keys = root.page.url, root.page.keyboard
    own = ["/", chat, "/approvals/", "/connections/", "/account/", "/memory/", "/setup/", "/invocations/playground"]
    for path in [
        *own,
        "/outstanding/",
        "/admin/",
        "/admin/approvals/approval/",
        "/admin/identity/user/",
        "/admin/approvals/rule/add/",
    ]:
        stage.camera.findings += [f"{path}: no visible focus on {each}" for each in unseen_focus(root.go(path).page)]
    root.go("/memory/")
    keys.press("Control+k")
    keys.type("coffee")
    keys.press("Enter")
    root.page.wait_for_url(chat)
    root.page.locator(".conversation [aria-current]").focus()
    for key in ("Tab", "Enter", "Tab", "Enter", "C", "Enter"):  # Its menu, Rename, and a new title.
        keys.press(key)
    root.see(".conversation[data-title=C] a:focus").shoot("chat-focus", only="desktop")
    keys.press("Control+Shift+O")
    root.see(".is-new #message:focus")
