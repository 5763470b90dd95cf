from django.apps import AppConfig


class CodingConfig(AppConfig):
    name = "assistant.abilities.coding"
