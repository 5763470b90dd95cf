"""What the operator's settings let a task ask for, and what needs no person."""

import json
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from typing import Any

from django.conf import settings

from approvals.base.errors import Invalid
from sandbox import addresses
from sandbox.spec import Spec, in_bytes

MAX_METADATA = 65536
# What each of opencode's tools may do unless the task says otherwise. Any other tool asks.
PERMISSIONS = {
    **dict.fromkeys(("read", "glob", "grep", "list", "skill", "todowrite", "task", "edit"), "allow"),
    **dict.fromkeys(("webfetch", "websearch", "codesearch", "external_directory", "question"), "deny"),
    "bash": "ask",
}


def permissions(spec: Spec) -> dict[str, str]:
    return PERMISSIONS | spec.opencode_profile.permissions


def needs_no_person(spec: Spec, name: str) -> bool:
    """Whether the task and the operator both let a step such as `tool_permission:bash` through. Rules come first."""
    tool = name.removeprefix("tool_permission:")
    allowed = permissions(spec).get(tool) == "allow"
    if allowed and PERMISSIONS[tool] == "allow":
        return True
    wanted = allowed or _matches(name, spec.hitl_policy.auto_approve)
    return wanted and _matches(name, settings.DEPUTY_SANDBOX_AUTO_APPROVE)


def admit(spec: Spec, model: str) -> dict[str, Any]:
    """The request as it is stored, with its model and limits filled in. Raises Invalid if it asks for too much."""
    request = spec.model_dump(exclude={"workspace": {"tarball_inline_b64"}})
    request["opencode_profile"]["model"] = model
    for part, field, setting, unit in (
        ("resource_limits", "cpu", "DEPUTY_SANDBOX_MAX_CPU", ""),
        ("resource_limits", "memory", "DEPUTY_SANDBOX_MAX_MEMORY_MB", "Mi"),
        ("resource_limits", "pids", "DEPUTY_SANDBOX_MAX_PIDS", ""),
        ("resource_limits", "timeout_sec", "DEPUTY_SANDBOX_MAX_SECONDS", ""),
        ("hitl_policy", "decision_timeout_sec", "DEPUTY_SANDBOX_MAX_DECISION_SECONDS", ""),
    ):
        ceiling, value = getattr(settings, setting), request[part][field]
        if (in_bytes(value) / (1 << 20) if unit else value) <= ceiling:
            continue
        if field in getattr(spec, part).model_fields_set:
            raise Invalid(f"{part}.{field}: the most that is allowed is {ceiling}{unit} ({setting}).")
        request[part][field] = f"{ceiling}{unit}" if unit else ceiling
    _check_approvals(spec)
    _check_broker(spec)
    _check_metadata(spec)
    return request


def _check_metadata(spec: Spec) -> None:
    try:
        size = len(json.dumps(spec.metadata, allow_nan=False))
    except ValueError:
        raise Invalid("metadata: a number in it is NaN, infinite or too large.") from None
    if size > MAX_METADATA:
        raise Invalid(f"metadata: it may take {MAX_METADATA:,} bytes as JSON.")


def _check_approvals(spec: Spec) -> None:
    for pattern in spec.hitl_policy.auto_approve:
        if not _matches(pattern, settings.DEPUTY_SANDBOX_AUTO_APPROVE):
            raise Invalid(f"hitl_policy.auto_approve: {pattern!r} is not within DEPUTY_SANDBOX_AUTO_APPROVE.")
    for tool, choice in spec.opencode_profile.permissions.items():
        name = f"tool_permission:{tool}"
        if choice == "allow" and not needs_no_person(spec, name):
            raise Invalid(
                f"opencode_profile.permission_overrides: allowing {tool} needs {name!r} in DEPUTY_SANDBOX_AUTO_APPROVE."
            )


def _check_broker(spec: Spec) -> None:
    for host in spec.broker_policy.allow_egress_hosts:
        if not addresses.listed(addresses.Host.parse(host), settings.DEPUTY_SANDBOX_EGRESS_HOSTS):
            raise Invalid(f"broker_policy.allow_egress_hosts: {host} is not within DEPUTY_SANDBOX_EGRESS_HOSTS.")


def check_mcp_servers(spec: Spec, available: Collection[str]) -> None:
    for name in spec.broker_policy.mcp_servers:
        if name not in available:
            raise Invalid(f"broker_policy.mcp_servers: no server named {name!r} has read-only tools for you.")


def has_room(user_id: int, running: list[int]) -> bool:
    """Whether another task of this user's may start. `running` has the owner of each task that runs."""
    most = settings.DEPUTY_SANDBOX_RUNNING
    return len(running) < most and running.count(user_id) < share(settings.DEPUTY_SANDBOX_RUNNING_PER_USER, most)


def share(per_user: int, most: int) -> int:
    """How many places one person may have: whatever the settings, never all of several."""
    return min(per_user, max(most - 1, 1))


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
