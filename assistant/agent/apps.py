from django.apps import AppConfig


class AgentConfig(AppConfig):
    name = "assistant.agent"

    def ready(self) -> None:
        from assistant.agent import approval_owner  # noqa: F401 - registers it
