"""The command, environment and files that start `opencode serve` with no network but the broker."""

import json
import secrets
from typing import Any

from approvals import rules
from sandbox import inside, policy
from sandbox.engine.box import BROKER, HOME, WORKSPACE
from sandbox.models import Status, Task

RELAY_PORT = 14095  # Out of the way of the ports that projects' own servers like.
SERVER_PORT = 14096
MCP_MILLISECONDS = 180_000
SKILLS = f"{HOME}/.skills"
# Left empty. Working through its built-in list of public models, which no task can use, slows opencode's start.
CATALOGUE = f"{HOME}/.models.json"
PLUGIN = "file:///opt/agent/node_modules/oh-my-opencode/dist/index.js"
# Rules may be added while a task runs, so for these opencode always asks, and the host answers if no person need.
ALWAYS_ASKED = ("bash", "edit", "webfetch", "external_directory")
OFFLINE = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE", "EXTERNAL_SKILLS")
START = f"""
while :; do python3 -I -S -c "$1" {RELAY_PORT} {BROKER}/broker.sock; sleep 1; done &
echo '{{}}' >{CATALOGUE}
exec /opt/agent/bin/opencode serve --hostname 127.0.0.1 --port {SERVER_PORT} --print-logs --log-level WARN
"""


def command() -> list[str]:
    return ["sh", "-c", START, "sh", inside.source("relay.py")]


def environment(task: Task, token: str, context: int = 128_000) -> dict[str, str]:
    proxy = f"http://task:{token}@127.0.0.1:{RELAY_PORT}"
    proxies = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "127.0.0.1,localhost"}
    plugin = (
        {"OMO_DISABLE_POSTHOG": "1", "OMO_SEND_ANONYMOUS_TELEMETRY": "0"} if task.plugin else {"OPENCODE_PURE": "1"}
    )
    return {
        "LANG": "C.UTF-8",
        **{f"GIT_{role}_NAME": "Deputy" for role in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{role}_EMAIL": "deputy@localhost" for role in ("AUTHOR", "COMMITTER")},
        **task.spec.env_policy.extra_env,
        **proxies,
        **{name.lower(): value for name, value in proxies.items()},
        **{f"OPENCODE_DISABLE_{feature}": "1" for feature in OFFLINE},
        **plugin,
        "HOME": HOME,
        "XDG_CONFIG_HOME": "/etc/agent",
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",  # A repository's own could switch approvals off.
        "OPENCODE_MODELS_PATH": CATALOGUE,
        "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe(24),
        "OPENCODE_CONFIG_CONTENT": json.dumps(_config(task, token, context)),
    }


def _config(task: Task, token: str, context: int) -> dict[str, Any]:
    model = task.spec.opencode_profile.model
    limit = {
        "context": context,
        "output": min(8000, context // 8),
    }  # opencode summarises when their difference is full.
    broker = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"http://127.0.0.1:{RELAY_PORT}/v1", "apiKey": token},
        "models": {model: {"tool_call": True, "limit": limit}},
    }
    return {
        "model": f"broker/{model}",
        "small_model": f"broker/{model}",
        "enabled_providers": ["broker"],
        "provider": {"broker": broker},
        # With the prefix, opencode names their tools as the chat does, and none can pass for one of its own.
        "mcp": {f"mcp_{name}": _mcp_server(name, token) for name in task.spec.broker_policy.mcp_servers},
        "plugin": [PLUGIN] if task.plugin else [],
        "permission": _permissions(task),
        "agent": {"plan": {"permission": {"edit": "deny", "bash": "deny", "task": "deny"}}},
        "experimental": {"continue_loop_on_deny": True},
        "instructions": [f"{WORKSPACE}/AGENTS.md"],
        "skills": {"paths": [SKILLS] if task.spec.opencode_profile.skills else []},
        "share": "disabled",
        **dict.fromkeys(("autoupdate", "lsp", "formatter", "snapshot"), False),
    }


def _mcp_server(name: str, token: str) -> dict[str, Any]:
    url, headers = f"http://127.0.0.1:{RELAY_PORT}/mcp/{name}", {"Authorization": f"Bearer {token}"}
    return {"type": "remote", "url": url, "headers": headers, "oauth": False, "timeout": MCP_MILLISECONDS}


def _permissions(task: Task) -> dict[str, str]:
    permissions = policy.permissions(task.spec)
    for tool, choice in permissions.items():
        if choice == "allow" and (tool in ALWAYS_ASKED or rules.matching(f"sandbox.tool.{tool}", user=task.user_id)):
            permissions[tool] = "ask"
    return permissions


def session(task: Task) -> dict[str, Any]:
    """The plugin's agents bring permissions of their own, which only a session's outrank."""
    ours = _permissions(task).items() if task.plugin else ()
    strict = [(tool, choice) for tool, choice in ours if choice != "allow" and (tool, choice) != ("bash", "ask")]
    ruleset = [{"permission": tool, "pattern": "*", "action": choice} for tool, choice in strict]
    return {"title": task.title, "permission": ruleset}  # Without a title, the model is asked for one.


def agent(task: Task) -> str:
    if task.phase == Status.EXECUTING:
        return "Sisyphus - ultraworker" if task.plugin else "build"
    return "Prometheus - Plan Builder" if task.plugin else "plan"


def files(task: Task) -> dict[str, str]:
    return {f"{SKILLS}/{name}/SKILL.md": _skill(name, text) for name, text in task.spec.opencode_profile.skills.items()}


def _skill(name: str, text: str) -> str:
    """The model sees a skill's description, and loads the rest when that fits. A plain text describes itself."""
    if text.startswith("---") and "\nname:" in text:
        return text
    description = json.dumps(" ".join(text.split())[:500], ensure_ascii=False)
    return f"---\nname: {json.dumps(name)}\ndescription: {description}\n---\n{text}"
