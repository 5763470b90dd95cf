"""The assistant's tools and the limits of a run."""

from config import environment

DEPUTY_HISTORY_CHARACTERS = environment.number("DEPUTY_HISTORY_CHARACTERS", 240_000, 1000)

DEPUTY_RUN_STEPS = environment.number("DEPUTY_RUN_STEPS", 25)
DEPUTY_RUN_SECONDS = environment.number("DEPUTY_RUN_SECONDS", 600)
DEPUTY_SCHEDULED_RUNS = environment.number("DEPUTY_SCHEDULED_RUNS", 16)
DEPUTY_MESSAGES_PER_MINUTE = environment.number("DEPUTY_MESSAGES_PER_MINUTE", 60)
DEPUTY_DAILY_TOKENS = environment.number("DEPUTY_DAILY_TOKENS", 0, 0)

DEPUTY_INTERNAL_DOMAINS = [domain.lower().lstrip("@") for domain in environment.names("DEPUTY_INTERNAL_DOMAINS")]

# Like an integration, each is a Django app whose `tools` module exports TOOLS, AGENTS or `tools_for(user)`.
DEPUTY_ABILITIES = [
    "assistant.abilities.coding",
    "assistant.abilities.memory",
    "assistant.abilities.operations",
    "assistant.abilities.reports",
    "assistant.schedules",
]
# An operator's own modules, with the same exports.
DEPUTY_EXTENSIONS = environment.names("DEPUTY_EXTENSIONS")
