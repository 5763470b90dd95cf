from django.http import HttpRequest
from ninja import Router

from approvals.base.errors import Unavailable
from assistant.monitoring import readiness

router = Router(auth=None)


@router.get("/ping", operation_id="ping")
@router.get("/health", operation_id="health")
def alive(request: HttpRequest) -> dict[str, str]:
    """The web server answers. Nothing else is checked."""
    return {"status": "ok"}


@router.get("/ready")
def ready(request: HttpRequest, workers: bool = True) -> dict[str, str]:
    """The database and the broker work, and workers take work; else 503, naming the cause.

    With `workers=false`, it says only whether this web process can serve, which is what a load balancer asks.
    """
    if troubles := readiness.troubles(workers=workers):
        raise Unavailable(" ".join(troubles), code="not_ready")
    return {"status": "ok"}
