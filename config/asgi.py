from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.conf import settings
from django.contrib.staticfiles import finders
from django.core.asgi import get_asgi_application
from servestatic import ServeStaticASGI

django_application = get_asgi_application()  # It sets Django up, which the imports below need.

from assistant.monitoring.traces.requests import Remember  # noqa: E402
from assistant.web.middleware import BodyLimit  # noqa: E402
from assistant.web.turns import Turns  # noqa: E402
from assistant.web.urls import websocket_urlpatterns  # noqa: E402


def with_static_files(application: Any) -> ServeStaticASGI:
    """Straight from the apps' folders, so that there is no `collectstatic` step."""
    server = ServeStaticASGI(application, max_age=0, add_headers_function=_forbid_sniffing)
    folders = {storage.location: None for finder in finders.get_finders() for _, storage in finder.list([])}
    for folder in reversed(folders):  # The last one added wins, and Django prefers the first.
        server.add_files(folder, prefix=settings.STATIC_URL)
    return server


def _forbid_sniffing(headers: Any, path: str, url: str) -> None:
    headers["X-Content-Type-Options"] = "nosniff"


http = with_static_files(Turns(Remember(django_application) if settings.DEPUTY_OTLP_URL else django_application))
application = ProtocolTypeRouter({"http": BodyLimit(http), "websocket": URLRouter(websocket_urlpatterns)})
