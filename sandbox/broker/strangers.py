"""Connections that showed no running task's token. No task answers for them, so they are audited as totals."""

import asyncio
import contextlib
from collections import Counter
from typing import Any, Literal

import structlog
from django.conf import settings

from approvals.audit import actions as audit

log = structlog.get_logger(__name__)

# So that a flood costs the audit log one small entry a minute.
PAUSE_SECONDS = 60
MAX_TARGETS = 10

Cause = Literal["no_token", "wrong_token", "malformed", "too_slow", "crowded_out", "broker_full"]


class Strangers:
    def __init__(self) -> None:
        self._causes: Counter[str] = Counter()
        self._targets: set[str] = set()
        self._news, self._closing = asyncio.Event(), asyncio.Event()
        self._writer = asyncio.create_task(self._keep_writing())

    def count(self, cause: Cause, target: str = "") -> None:
        self._causes[cause] += 1
        if target and len(self._targets) < MAX_TARGETS:
            self._targets.add(target[:260])
        self._news.set()

    async def close(self) -> None:
        """Write what is still counted, and end."""
        self._closing.set()
        self._news.set()
        await self._writer

    async def _keep_writing(self) -> None:
        while not self._closing.is_set():
            await self._news.wait()
            self._news.clear()
            await self._write()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), PAUSE_SECONDS)
        await self._write()

    async def _write(self) -> None:
        causes, targets = self._causes.copy(), set(self._targets)
        if not causes:
            return
        about: dict[str, Any] = {"recipients": sorted(targets), "host": settings.DEPUTY_SANDBOX_HOST, "counts": causes}
        try:
            await asyncio.to_thread(audit.record, "sandbox.unidentified", outcome="refused", **about)
        except Exception:
            log.exception("the broker could not audit unidentified connections")
            self._news.set()  # They stay counted, for the next round.
        else:
            self._causes -= causes
            self._targets -= targets
