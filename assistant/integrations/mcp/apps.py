from django.apps import AppConfig


class McpConfig(AppConfig):
    name = "assistant.integrations.mcp"
    verbose_name = "MCP"

    def ready(self) -> None:
        from assistant.identity import providers
        from assistant.integrations.mcp.provider import STORED

        providers.register(STORED)
