"""The services that the assistant has tools for."""

# Each is a Django app whose `tools` module exports TOOLS.
DEPUTY_INTEGRATIONS = [
    "assistant.integrations.mail",
    "assistant.integrations.calendar",
    "assistant.integrations.people",
    "assistant.integrations.drive",
    "assistant.integrations.github",
    "assistant.integrations.github_activity",
    "assistant.integrations.mcp",
    "assistant.integrations.gitee",
    "assistant.integrations.huaweicloud",
]
