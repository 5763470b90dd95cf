from typing import Any

from django.http import HttpRequest
from ninja import Router

from assistant.agent import actions
from assistant.chat.access import access_run
from assistant.chat.status import describe
from assistant.web.api import schemas
from assistant.web.api.access import chatter

router = Router()


@router.get("/api/runs/{run_id}", response=schemas.Run)
def get_run(request: HttpRequest, run_id: str) -> dict[str, Any]:
    return describe(access_run(chatter(request), run_id))


@router.post("/api/runs/{run_id}/cancel", response=schemas.Run)
def cancel_run(request: HttpRequest, run_id: str) -> dict[str, Any]:
    """Stop the run and its sub-agents. One that has ended stays as it is."""
    actions.stop(access_run(chatter(request), run_id))
    return get_run(request, run_id)


@router.post("/api/runs/{run_id}/retry", response=schemas.Run)
def retry_run(request: HttpRequest, run_id: str, model: str = "") -> dict[str, Any]:
    """Ask the model, or the one named, again after a failure. Tools that have run are not run again."""
    actions.retry(access_run(chatter(request), run_id), model)
    return get_run(request, run_id)


@router.post("/api/runs/{run_id}/again", response=schemas.Run)
def answer_again(request: HttpRequest, run_id: str, model: str = "") -> dict[str, Any]:
    """Replace the conversation's last answer, with the model named if one is. No action is repeated."""
    actions.answer_again(access_run(chatter(request), run_id), model)
    return get_run(request, run_id)
