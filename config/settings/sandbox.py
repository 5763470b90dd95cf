"""Coding tasks. docs/reference/sandbox.md describes each setting."""

import socket
from pathlib import Path
from urllib.parse import urlsplit

from config import environment
from config.settings.core import DEPUTY_DATA_DIR


def _code_hosts() -> list[str]:
    urls = [
        environment.url("DEPUTY_GITHUB_URL", "https://github.com"),
        environment.url("DEPUTY_GITEE_URL", "https://gitee.com"),
    ]
    hosts = [parts.netloc if parts.port else f"{parts.netloc}:443" for parts in map(urlsplit, urls)]
    # github.com serves its archives from a host of their own.
    return [*hosts, "codeload.github.com:443"] if "github.com:443" in hosts else hosts


DEPUTY_SANDBOX_PROVIDER = "assistant.abilities.coding.provider.AssistantProvider"

DOCKER_HOST = environment.text("DOCKER_HOST")
DEPUTY_SANDBOX_IMAGE = environment.text("DEPUTY_SANDBOX_IMAGE", "deputy-sandbox")
DEPUTY_SANDBOX_HOST = environment.text(
    "DEPUTY_SANDBOX_HOST", socket.gethostname() if environment.text("REDIS_URL") else "local"
)
DEPUTY_SANDBOX_BROKER_DIR = Path(environment.text("DEPUTY_SANDBOX_BROKER_DIR", str(DEPUTY_DATA_DIR / "broker")))
DEPUTY_SANDBOX_BROKER_VOLUME = environment.text("DEPUTY_SANDBOX_BROKER_VOLUME")

# Deputy's own keys, which are left out of any folder that a task copies.
DEPUTY_SANDBOX_PRIVATE_PATHS = [DEPUTY_DATA_DIR, environment.ENV_FILE]

# What a task may ask for.
DEPUTY_SANDBOX_EGRESS_HOSTS = environment.names("DEPUTY_SANDBOX_EGRESS_HOSTS")
DEPUTY_SANDBOX_SOURCE_HOSTS = environment.names("DEPUTY_SANDBOX_SOURCE_HOSTS") or _code_hosts()
DEPUTY_SANDBOX_LOCAL_FOLDERS = environment.names("DEPUTY_SANDBOX_LOCAL_FOLDERS")
DEPUTY_SANDBOX_AUTO_APPROVE = environment.names("DEPUTY_SANDBOX_AUTO_APPROVE")
DEPUTY_SANDBOX_MODELS = environment.names("DEPUTY_SANDBOX_MODELS")

# Ceilings for one task.
DEPUTY_SANDBOX_MAX_CPU = environment.number("DEPUTY_SANDBOX_MAX_CPU", 4)
DEPUTY_SANDBOX_MAX_MEMORY_MB = environment.number("DEPUTY_SANDBOX_MAX_MEMORY_MB", 4096)
DEPUTY_SANDBOX_MAX_PIDS = environment.number("DEPUTY_SANDBOX_MAX_PIDS", 1024)
DEPUTY_SANDBOX_MAX_SECONDS = environment.number("DEPUTY_SANDBOX_MAX_SECONDS", 7200)
DEPUTY_SANDBOX_MAX_DECISION_SECONDS = environment.number("DEPUTY_SANDBOX_MAX_DECISION_SECONDS", 86400)
DEPUTY_SANDBOX_WORKSPACE_MB = environment.number("DEPUTY_SANDBOX_WORKSPACE_MB", 1024)
DEPUTY_SANDBOX_TOKEN_BUDGET = environment.number("DEPUTY_SANDBOX_TOKEN_BUDGET", 5_000_000)
DEPUTY_SANDBOX_CONTEXT_TOKENS = (
    environment.number("DEPUTY_SANDBOX_CONTEXT_TOKENS", 0, 16_000)
    if environment.text("DEPUTY_SANDBOX_CONTEXT_TOKENS")
    else None
)

# How many tasks run at once, and how many may wait.
DEPUTY_SANDBOX_RUNNING = environment.number("DEPUTY_SANDBOX_RUNNING", 4)
DEPUTY_SANDBOX_RUNNING_PER_USER = environment.number("DEPUTY_SANDBOX_RUNNING_PER_USER", 2)
DEPUTY_SANDBOX_QUEUED = environment.number("DEPUTY_SANDBOX_QUEUED", 50)
DEPUTY_SANDBOX_QUEUED_PER_USER = environment.number("DEPUTY_SANDBOX_QUEUED_PER_USER", 10)

DEPUTY_SANDBOX_ARTIFACT_DAYS = environment.number("DEPUTY_SANDBOX_ARTIFACT_DAYS", 7)
