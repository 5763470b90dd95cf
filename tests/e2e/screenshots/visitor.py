"""A person at a browser. The selectors name no words, so that they serve every language."""

from contextlib import contextmanager
from urllib.parse import urljoin

CONNECT = "a[data-connects]"
DECIDE = "[data-does=approve]"
ENDED = ".chat:is([data-status=completed], [data-status=failed])"


class Visitor:
    def __init__(self, page, camera):
        self.page, self.camera, self.name, self.home = page, camera, "root", page.url

    def shoot(self, name, **options):
        self.camera.shoot(self.page, name, **options)
        return self

    def go(self, path):
        self.page.goto(urljoin(self.home, path))
        return self

    def see(self, selector, seconds=30):
        self.page.locator(selector).locator("visible=true").first.wait_for(timeout=seconds * 1000)
        return self

    def click(self, selector):
        self.page.locator(selector).locator("visible=true").first.click()
        self.page.wait_for_load_state()
        return self

    def fill(self, **fields):
        for name, value in fields.items():
            field = self.page.locator(f"main [name={name}]").first
            if field.evaluate("field => field.matches('select')"):
                field.select_option(value)
            else:
                field.fill(value)
        return self

    @contextmanager
    def offline(self):
        self.page.context.set_offline(True)
        try:
            yield
        finally:
            self.page.context.set_offline(False)

    def sign_in(self, name):
        self.name = name
        return self.click("[formaction*=microsoft]").click(f"[name=account][value={name}]").see("#message, #today")

    def type(self, text):
        self.page.fill("#message", text)
        self.page.press("#message", "Enter")
        return self

    def ask(self, text, until=ENDED):
        """Start a chat, and connect whatever it needs on the way to `until`."""
        return self.go("/").type(text).reach(until)

    def reach(self, until):
        while not self.see(f"{CONNECT}, {until}").page.locator(until).count():
            with self.page.expect_navigation():
                self.click(CONNECT)
            if self.see("[name=account], .chat").page.locator("[name=account]").count():  # Not for more scopes.
                self.click(f"[name=account][value={self.name}]")
            self.see(".chat[data-link=live]")
        return self

    def approve(self, until=ENDED):
        return self.click(DECIDE).see(until)
