from django.apps import AppConfig


class SchedulesConfig(AppConfig):
    name = "assistant.schedules"

    def ready(self) -> None:
        from assistant.schedules import outstanding  # noqa: F401 - registers it
