"""A task's place in Docker: a workspace volume, the agent's container, and an idle holder.

The volume is memory with a size limit, and lasts only while some container has it mounted. The holder keeps it
after the agent has gone, and is where the baseline is kept and the patch is made, out of the agent's reach.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

from django.conf import settings
from docker.errors import APIError, NotFound
from docker.types import LogConfig, Mount

from approvals.base.phrases import phrase
from sandbox.engine.client import api, explained
from sandbox.errors import EngineError

INSTALLATION_LABEL = "deputy.installation"
TASK_LABEL = "deputy.task"
WORKSPACE = "/workspace"
HOME = "/home/agent"
BROKER = "/run/broker"
OWNED = "uid=1000,gid=1000,mode=0755"
MB = 1 << 20
TIMED_OUT = 124  # The status that timeout(1) gives.


@dataclass(frozen=True)
class Limits:
    cpu: float
    memory: int
    pids: int


@dataclass(frozen=True)
class Box:
    installation: str
    task: str

    @property
    def agent(self) -> str:
        return f"deputy-{self.task}"

    @property
    def holder(self) -> str:
        return f"deputy-{self.task}-holder"

    @property
    def volume(self) -> str:
        return f"deputy-{self.task}-workspace"

    @property
    def labels(self) -> dict[str, str]:
        return {INSTALLATION_LABEL: self.installation, TASK_LABEL: self.task}

    @explained()
    def create_volume(self) -> None:
        size = settings.DEPUTY_SANDBOX_WORKSPACE_MB
        options = {"type": "tmpfs", "device": "tmpfs", "o": f"size={size}m,nr_inodes=500k,nosuid,nodev,{OWNED}"}
        api().create_volume(self.volume, driver_opts=options, labels=self.labels)

    def start_agent(self, command: Sequence[str], environment: Mapping[str, str], limits: Limits) -> None:
        if volume := settings.DEPUTY_SANDBOX_BROKER_VOLUME:
            broker = Mount(BROKER, volume, read_only=True)
        else:  # The folder and not the socket, so that a restarted broker's new socket appears inside.
            broker = Mount(BROKER, str(settings.DEPUTY_SANDBOX_BROKER_DIR.resolve()), type="bind", read_only=True)
        tmpfs = {"/tmp": f"exec,size=512m,{OWNED}", HOME: f"exec,size=1g,{OWNED}"}
        self._start(self.agent, command, environment, limits, tmpfs, [broker])

    def start_holder(self) -> None:
        room = 2 * settings.DEPUTY_SANDBOX_WORKSPACE_MB  # For the objects of the baseline and of the result.
        limits = Limits(cpu=2, memory=(2 * room + 512) * MB, pids=64)
        tmpfs = {"/private": f"size={room}m,{OWNED}"}
        self._start(self.holder, ["sleep", "infinity"], {"HOME": "/private"}, limits, tmpfs, [])

    @explained()
    def _start(
        self,
        name: str,
        command: Sequence[str],
        environment: Mapping[str, str],
        limits: Limits,
        tmpfs: dict[str, str],
        mounts: list[Mount],
    ) -> None:
        host = api().create_host_config(
            network_mode="none",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            init=True,
            pids_limit=limits.pids,
            mem_limit=limits.memory,
            memswap_limit=limits.memory,
            cpu_period=100_000,
            cpu_quota=round(limits.cpu * 100_000),
            tmpfs=tmpfs,
            mounts=[Mount(WORKSPACE, self.volume, no_copy=True), *mounts],
            log_config=LogConfig(type="json-file", config={"max-size": "2m"}),
        )
        api().create_container(
            settings.DEPUTY_SANDBOX_IMAGE,
            name=name,
            entrypoint=list(command),
            environment=dict(environment),
            user="1000:1000",
            working_dir=WORKSPACE,
            labels=self.labels,
            host_config=host,
            # It halves a start: Docker then skips even /etc/hosts, which only the agent needs.
            network_disabled=name == self.holder,
            use_config_proxy=False,  # The host's own proxy settings may hold a password.
        )
        api().start(name)

    @explained()
    def unpack(self, archive: IO[bytes]) -> None:
        api().put_archive(self.holder, WORKSPACE, archive)

    @explained()
    def run_in_holder(self, command: Sequence[str], output: Callable[[bytes], object], seconds: int = 300) -> None:
        running = api().exec_create(self.holder, ["timeout", str(seconds), *command])
        errors = b""
        with contextlib.closing(api().exec_start(running, stream=True, demux=True)) as frames:
            for out, error in frames:
                output(out or b"")
                errors = (errors + (error or b""))[-2000:]
        code = api().exec_inspect(running)["ExitCode"]
        if code == TIMED_OUT:
            raise EngineError(phrase("It took more than %(seconds)s seconds.", seconds=seconds))
        if code:
            raise EngineError(
                errors.decode(errors="replace").strip() or phrase("It ended with status %(code)s.", code=code)
            )

    @explained()
    def state(self, container: str) -> dict[str, Any]:
        """Docker's State of the container, which is empty if there is none."""
        with contextlib.suppress(NotFound):
            return api().inspect_container(container)["State"]
        return {}

    def wait_for_agent(self, seconds: float) -> None:
        """Give a dying container the time to be seen as dead."""
        with contextlib.suppress(APIError, OSError):
            api().wait(self.agent, timeout=seconds)

    @explained()
    def processes(self) -> int:
        return api().stats(self.agent, stream=False)["pids_stats"].get("current", 0)

    @explained()
    def log(self) -> str:
        with contextlib.suppress(NotFound):
            return api().logs(self.agent).decode(errors="replace")
        return ""

    @explained()
    def stop_agent(self) -> None:
        with _unless_done():
            api().kill(self.agent)

    @explained()
    def remove_container(self, container: str) -> None:
        with _unless_done():
            api().remove_container(container, force=True, v=True)

    @explained()
    def remove(self) -> None:
        self.remove_container(self.agent)
        self.remove_container(self.holder)
        with _unless_done():
            api().remove_volume(self.volume)


@contextlib.contextmanager
def _unless_done() -> Iterator[None]:
    """Gone, stopped, or being removed by someone else: each is as good as done, and the reaper looks again."""
    try:
        yield
    except APIError as error:
        if error.status_code not in (404, 409):
            raise


@explained()
def boxes(installation: str) -> set[Box]:
    """Every task of this installation that has a container or a volume on this engine."""
    ours = {"label": f"{INSTALLATION_LABEL}={installation}"}
    things = [*api().containers(all=True, filters=ours), *(api().volumes(ours)["Volumes"] or ())]
    return {Box(installation, thing["Labels"][TASK_LABEL]) for thing in things if TASK_LABEL in thing["Labels"]}
