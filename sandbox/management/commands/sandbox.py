from typing import Any

from django.conf import settings
from rich.console import Console
from rich.text import Text

from approvals.base.commands import Subcommands
from approvals.base.errors import Problem
from approvals.base.text import for_terminal
from sandbox import reaper
from sandbox.engine import image
from sandbox.errors import EngineError

LICENCE = "oh-my-opencode is under the Sustainable Use License, which is not open source. Do not pass this image on."


class Command(Subcommands):
    help = "Build the image that coding tasks run in, or remove what they left behind."
    requires_schema = False

    def add_verbs(self) -> None:
        build = self.verb("build", self.build)
        build.add_argument("--base", default=image.DEFAULT_BASE, help="a Debian or Ubuntu image (%(default)s)")
        build.add_argument("--oh-my-opencode", action="store_true", help="add this plugin, and use its agents")
        build.add_argument("--network", help="the Docker network to build on")
        build.add_argument("--if-changed", action="store_true", help="keep an image that was built the same way")
        self.verb("reap", self.reap)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            super().handle(*args, **options)
        except EngineError as error:
            raise Problem(error) from None

    def build(self, base: str, oh_my_opencode: bool, network: str | None, if_changed: bool, **options: Any) -> None:
        """Build the sandbox image, with opencode in it."""
        name = settings.DEPUTY_SANDBOX_IMAGE
        if if_changed and image.is_current(base, oh_my_opencode):
            self.stdout.write(f"The image {name} is up to date.")
            return
        if oh_my_opencode:
            self.stdout.write(LICENCE)
        console = Console(file=options.get("stdout"), soft_wrap=True)
        with console.status(Text(f"Building {name}")):
            for line in image.build(base, oh_my_opencode, network):
                console.print(Text(for_terminal(Text.from_ansi(line).plain), style="dim"))
        self.stdout.write(f"Built the image {name}.")

    def reap(self, **options: Any) -> None:
        """Remove the containers and volumes of this installation's ended tasks, and artifacts past their time."""
        self.require_schema()
        artifacts = reaper.expire_artifacts()
        self.stdout.write(f"Removed the leftovers of {reaper.reap()} task(s) and {artifacts} expired artifact(s).")
