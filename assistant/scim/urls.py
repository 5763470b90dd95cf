from django.http import HttpRequest, HttpResponse
from django.urls import re_path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt


@csrf_exempt  # No session is accepted here.
@never_cache
def scim(request: HttpRequest, path: str = "") -> HttpResponse:
    from assistant.scim import server  # Its library takes 25 MB, which most processes never need.

    return server.respond(request, path)


urlpatterns = [re_path(r"^scim/v2(?:/(?P<path>.*))?$", scim)]
