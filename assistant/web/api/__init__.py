"""The chat's HTTP API, and the health routes."""

from ninja import Router

from assistant.web.api import conversations, files, health, invocations, runs, schedules

router = Router()
router.add_router("", invocations.router, tags=["Chat"])
router.add_router("", runs.router, tags=["Chat"])
router.add_router("", files.router, tags=["Chat"])
router.add_router("", conversations.router, tags=["Conversations"])
router.add_router("", schedules.router, tags=["Schedules"])
router.add_router("", health.router, tags=["Health"])
