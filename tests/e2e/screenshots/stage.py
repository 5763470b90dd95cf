"""The installations and the signed-in people that the scenes share. Each is made when a scene first needs it."""

import functools
import re
import subprocess
import sys

from assistant.demo.practice import Practice
from tests.e2e.screenshots.camera import DESKTOP
from tests.e2e.screenshots.visitor import Visitor
from tests.support.browsers import Browsers
from tests.support.installation import MANAGE, Installation
from tests.support.services import wait_until

LOCALES = {"en": "en-GB", "zh": "zh-CN"}


class Demo(Installation):
    def start(self):
        command = [sys.executable, MANAGE, "demo", "--port", str(self.port)]
        with (self.folder / "log").open("ab") as log:
            self.processes["demo"] = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        wait_until(self._answers, 240, "the demo to start")
        return self


class Stage:
    def __init__(self, chromium, language, camera, folder, stack):
        self.language, self.camera, self.folder, self.stack = language, camera, folder, stack
        self.browsers = Browsers(chromium)
        self.expected = self.browsers.expected  # Parts of the console errors that the current scene causes on purpose.
        self._people = {}

    def take_complaints(self):
        complaints = self.browsers.unexpected()
        self.browsers.complaints.clear()
        self.expected.clear()
        if "practice" in vars(self):
            self.practice.model.queued.clear()  # The replies that the scene did not come to.
        return complaints

    def _start(self, kind, name, **environment):
        folder = self.folder / name
        installation = kind(folder, scaled=False, DATABASE_URL=f"sqlite:///{folder}/deputy.sqlite3", **environment)
        self.stack.callback(installation.stop)
        return installation.start()

    def visit(self, url):
        page = self.browsers.open(url, viewport=DESKTOP, locale=LOCALES[self.language])
        self.stack.callback(page.context.close)
        return Visitor(page, self.camera)

    @functools.cached_property
    def demo(self):
        return self._start(Demo, "demo", DEPUTY_LLM_URL="")

    def person(self, name):
        """One of the demo's practice people, signed in."""
        if name not in self._people:
            self._people[name] = self.visit(self.demo.url).sign_in(name)
        return self._people[name]

    @functools.cached_property
    def practice(self):
        return self.stack.enter_context(Practice())

    @functools.cached_property
    def fresh(self):
        """`deputy serve` at its first start. The demo cannot show that, nor a service that fails on demand."""
        services = {name: value for name, value in self.practice.environment().items() if "_LLM_" not in name}
        return self._start(Installation, "fresh", **services, DEPUTY_LLM_URL="")

    @functools.cached_property
    def founder(self):
        """The first admin of `fresh`, who has named a model. The way there is photographed."""
        link = wait_until(lambda: re.search(r"http\S+/sign-in/link/\S+", self.fresh.log))[0]
        lead = self.visit(self.fresh.url).shoot("first-sign-in").go(link).shoot("first-admin")
        lead.fill(username="root").click(".door .primary").go("/").shoot("first-chat")
        model = self.practice.model
        lead.go("/setup/").shoot("first-setup").fill(url=f"{model.url}/v1", model=model.name, key="wrong")
        lead.click("#model-form button").see(".notice.error").shoot("first-setup-failed")
        lead.fill(key=model.key).click("#model-form button").see(".notice.success").shoot("first-setup-done")
        return lead
