"""CONNECT: a tunnel to a host that the operator allows, and that the task or a person allows too."""

import asyncio
import base64
import contextlib
import socket
from collections.abc import AsyncIterator

import httpcore2
import httpx2
from aiohttp import web
from django.conf import settings

from approvals import rules
from approvals.base import outgoing
from approvals.base.errors import Problem
from approvals.preview import Mark
from sandbox import addresses, decisions, journal
from sandbox.addresses import Host
from sandbox.broker import attempts
from sandbox.broker.callers import Caller
from sandbox.models import Kind, Task, Verdict

DIAL_SECONDS = 10
IDLE_SECONDS = 300
MAX_OPEN = 10
PIECE = 64 << 10

Remote = httpcore2.AsyncNetworkStream
BROKEN = (OSError, httpx2.HTTPError, httpcore2.NetworkError, httpcore2.TimeoutException)


class Unreachable(Problem):
    status = 502


async def serve(request: web.BaseRequest, task: Task) -> None:
    try:
        host = Host.parse(request.raw_path)
    except ValueError:
        host = None
    if host is None or not host.port or "*" in host.name:
        raise attempts.Refusal(request.raw_path, "That is not a host and port.")
    # Before the name is even looked up, since a lookup is itself a message to the outside.
    if not addresses.listed(host, settings.DEPUTY_SANDBOX_EGRESS_HOSTS):
        raise attempts.Refusal(str(host), "The host is not in DEPUTY_SANDBOX_EGRESS_HOSTS.")
    async with Caller.of(request).taken_over() as (early, reader, writer), contextlib.AsyncExitStack() as opened:
        await asyncio.to_thread(_ask, task, host)
        while not await asyncio.to_thread(_is_allowed, task, host):
            await asyncio.sleep(0.25)
            if reader.at_eof():
                raise attempts.Refusal(str(host), "The program stopped waiting for the decision.")
        remote = await _dial(task, host, opened)
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        opened.callback(asyncio.create_task(_upward(early, reader, remote)).cancel)
        with contextlib.suppress(*BROKEN):
            while piece := await remote.read(PIECE, IDLE_SECONDS):
                writer.write(piece)
                await asyncio.wait_for(writer.drain(), IDLE_SECONDS)


async def _upward(early: bytes, reader: asyncio.StreamReader, remote: Remote) -> None:
    with contextlib.suppress(*BROKEN):
        await remote.write(early, IDLE_SECONDS)
        while piece := await reader.read(PIECE):
            await remote.write(piece, IDLE_SECONDS)
        remote.get_extra_info("socket").shutdown(socket.SHUT_WR)


def _ask(task: Task, host: Host) -> None:
    granted = addresses.listed(host, task.spec.broker_policy.allow_egress_hosts)
    with journal.locked(task) as row:
        waiting = row.decisions.filter(kind=Kind.EGRESS, verdict=Verdict.OPEN).exclude(key=str(host))
        if row.ending:
            raise attempts.Refusal(str(host), "The task has ended.")
        if waiting.count() >= MAX_OPEN:
            raise attempts.Refusal(str(host), "Too many hosts are waiting for a decision.")
        decisions.ask(row, decisions.Question.for_host(row, host, granted))


def _is_allowed(task: Task, host: Host) -> bool:
    """False until it is decided. A decision holds for the rest of the task, but a deny rule made since beats it."""
    decision = task.decisions.filter(kind=Kind.EGRESS, key=str(host)).last()
    if decision and decision.verdict in (Verdict.OPEN, Verdict.APPROVED):
        return False
    if not decision or decision.verdict != Verdict.ALLOWED:
        raise attempts.Refusal(str(host), "The connection was not approved.")
    if refusal := rules.refusal("sandbox.egress", [Mark.EXTERNAL], user=task.user_id):
        raise attempts.Refusal(str(host), refusal)
    return True


async def _dial(task: Task, host: Host, opened: contextlib.AsyncExitStack) -> Remote:
    """Look the name up once, and connect to the very address that was judged, also through a proxy."""
    port, why = host.port or 0, "Its name was not found."
    try:
        known = await asyncio.get_running_loop().getaddrinfo(host.name, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        known = []
    found = [str(info[4][0]) for info in known]
    allowed = [address for address in found if addresses.may_dial(address, port, settings.DEPUTY_SANDBOX_EGRESS_HOSTS)]
    if found and not allowed:
        why = f"It leads to {found[0]}, which is not public, and is not listed with its port."
        raise attempts.Refusal(str(host), why)
    for address in allowed[:4]:
        # Seen from a proxy, an address that is not public may be another machine than the operator meant.
        url = f"https://{host}" if addresses.is_public(address) else ""
        proxy = outgoing.proxy_for(url) if url else None
        try:
            remote = await opened.enter_async_context(_connected(Host(address, port), proxy))
        except (*BROKEN, ValueError, httpx2.InvalidURL) as error:  # The last two for a mistyped proxy.
            why = outgoing.cause(error, url)
        else:
            await asyncio.to_thread(
                attempts.dialled, task, str(host), "allowed", address + (" by proxy" if proxy else "")
            )
            return remote
    await asyncio.to_thread(attempts.dialled, task, str(host), "failed", why)
    raise Unreachable(f"{host} cannot be reached. {why}")


@contextlib.asynccontextmanager
async def _connected(address: Host, proxy: str | None) -> AsyncIterator[Remote]:
    if not proxy:
        remote = await httpcore2.AnyIOBackend().connect_tcp(address.name, address.port or 0, DIAL_SECONDS)
        async with contextlib.aclosing(remote):
            yield remote
        return
    through, headers = httpx2.Proxy(proxy), {"Host": str(address)}
    if through.auth:
        headers["Proxy-Authorization"] = f"Basic {base64.b64encode(':'.join(through.auth).encode()).decode()}"
    async with (
        httpx2.AsyncClient(verify=outgoing.tls(), trust_env=False, timeout=DIAL_SECONDS) as client,
        client.stream("CONNECT", through.url, headers=headers, extensions={"target": str(address).encode()}) as answer,
    ):
        if not answer.is_success:
            raise httpx2.ProxyError(str(answer.status_code))
        yield answer.extensions["network_stream"]
