"""The connection to this host's engine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import docker
from django.conf import settings
from docker.errors import APIError, DockerException, ImageNotFound

from approvals.base.long_calls import long_call
from approvals.base.phrases import phrase
from sandbox.errors import EngineError

PLUGIN_LABEL = "deputy.oh-my-opencode"


def api() -> docker.APIClient:
    return _connect(settings.DOCKER_HOST)


@cache
def _connect(host: str) -> docker.APIClient:
    return docker.from_env(environment={**os.environ, "DOCKER_HOST": host}, timeout=60, max_pool_size=32).api


@contextmanager
def explained() -> Iterator[None]:
    """A call to Docker, with the SDK's errors turned into sentences that name the fix."""
    try:
        with long_call():
            yield
    except ImageNotFound:
        image = settings.DEPUTY_SANDBOX_IMAGE
        raise EngineError(
            phrase("The sandbox image '%(image)s' does not exist. Run `deputy sandbox build`.", image=image)
        ) from None
    except APIError as error:
        raise EngineError(phrase("Docker refused: %(explanation)s", explanation=error.explanation)) from None
    except (DockerException, OSError) as error:
        if "Permission denied" in str(error):
            raise EngineError(
                phrase("Deputy may not use Docker's socket. Add its user to the 'docker' group.")
            ) from None
        raise EngineError(phrase("Docker cannot be reached. Install and start it, or set DOCKER_HOST.")) from None


@explained()
def image_labels() -> dict[str, str]:
    return api().inspect_image(settings.DEPUTY_SANDBOX_IMAGE)["Config"].get("Labels") or {}


def has_plugin() -> bool:
    return image_labels().get(PLUGIN_LABEL) == "yes"


def problem() -> str:
    """What keeps this host from running tasks, with the fix; or nothing."""
    try:
        image_labels()
    except EngineError as error:
        return str(error)
    return ""
