"""Chromium, with an ear on its console."""

import shutil

PATIENCE = 30_000  # Milliseconds. It only keeps a failure from hanging.
WITHOUT_GPU = ["--disable-gpu", "--disable-software-rasterizer"]  # Else Chromium emulates one.


def chromium_path():
    """The headless shell comes first: it draws no windows of its own, which more than halves the cost of a page."""
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


class Browsers:
    """Each page from `open` is a browser of its own. A script error or a CSP violation fails the test.

    So does a failed request, unless a part of its console message is in `expected`, such as "409".
    """

    def __init__(self, chromium):
        self.chromium, self.contexts, self.complaints, self.expected = chromium, [], [], []

    def open(self, url, cookies=None, **options):
        """The options are Playwright's for a context."""
        context = self.chromium.new_context(**options)
        context.set_default_timeout(PATIENCE)
        context.on("console", self._hear)
        context.on("weberror", lambda error: self.complaints.append(str(error.error)))
        self.contexts.append(context)
        for name, value in (cookies or {}).items():
            context.add_cookies([{"name": name, "value": value, "domain": "127.0.0.1", "path": "/"}])
        page = context.new_page()
        page.goto(url)
        return page

    def _hear(self, message):
        if message.type == "error" and not message.location["url"].endswith("/favicon.ico"):
            self.complaints.append(f"{message.text} at {message.location['url']}")

    def unexpected(self):
        return [text for text in self.complaints if not any(part in text for part in self.expected)]

    def close(self):
        complaints = self.unexpected()
        for context in self.contexts:
            context.close()
        assert not complaints, complaints
