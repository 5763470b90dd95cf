"""The practice services, each on a loopback port of its own, all served by one thread."""

import asyncio
import threading
from collections.abc import Coroutine
from datetime import UTC, datetime, tzinfo
from typing import Any, Self

from aiohttp import web

from assistant.demo.entra import Entra
from assistant.demo.feishu import Feishu
from assistant.demo.gitee import Gitee
from assistant.demo.github import GitHub
from assistant.demo.graph import Graph
from assistant.demo.huaweicloud import HuaweiCloud
from assistant.demo.jobs import Jobs
from assistant.demo.mcp import GitHubMcp, Tracker, Wiki
from assistant.demo.model import Model
from assistant.demo.people import People
from assistant.demo.service import Service


class Practice:
    def __init__(
        self,
        *,
        for_people: bool = False,
        zone: tzinfo = UTC,
        ports: dict[str, int] | None = None,
        filled_at: datetime | None = None,
    ) -> None:
        # For people and not tests: keep no log of requests, always show consent pages, and type at a readable pace.
        self.for_people = for_people
        self.zone = zone  # Where the practice people work: their meetings fall in its office hours.
        # Both show on cards, so the demo gives those of its last start: a restart must not change a waiting request.
        self.ports = dict(ports or {})  # By the service's class. One that is missing or busy gets any free port.
        self.filled_at = filled_at  # What the seeded mails are dated from, if not the moment they are first read.
        # A new service is one more line here.
        self.entra = Entra(self)
        self.graph = Graph(self)
        self.github = GitHub(self)
        self.gitee = Gitee(self)
        self.jobs = Jobs(self)
        self.huaweicloud = HuaweiCloud(self)
        self.feishu = Feishu(self)
        self.github_mcp = GitHubMcp(self)
        self.wiki = Wiki(self)
        self.tracker = Tracker(self)
        self.model = Model(self)
        self.reset()

    @property
    def services(self) -> list[Service]:
        return [value for value in vars(self).values() if isinstance(value, Service)]

    def reset(self) -> None:
        self.people = People()
        for service in self.services:
            service.reset()

    def environment(self) -> dict[str, str]:
        return {name: value for service in self.services for name, value in service.environment().items()}

    def __enter__(self) -> Self:
        self._runners: list[web.AppRunner] = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="practice", daemon=True)
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, *exception: object) -> None:
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self) -> None:
        for service in self.services:
            runner = web.AppRunner(service.application(), access_log=None, shutdown_timeout=0.1)
            await runner.setup()
            name = type(service).__name__
            try:
                await web.TCPSite(runner, "127.0.0.1", self.ports.get(name, 0), backlog=512).start()
            except OSError:
                await web.TCPSite(runner, "127.0.0.1", 0, backlog=512).start()
            self.ports[name] = runner.addresses[0][1]
            service.url = f"http://127.0.0.1:{self.ports[name]}"
            self._runners.append(runner)

    async def _stop(self) -> None:
        for runner in self._runners:
            await runner.cleanup()
