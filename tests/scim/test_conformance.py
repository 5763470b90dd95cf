import pytest
from django.core.wsgi import get_wsgi_application
from scim2_client.engines.wsgi import WSGISCIMClient
from scim2_tester import Status, check_server


@pytest.mark.slow
def test_an_independent_tester_finds_nothing_against_the_standard(directory, practice, settings):
    settings.DEPUTY_BASE_URL = "http://127.0.0.1"
    directory.provision({"Sales": [practice.people["alice"], practice.people["bob"]]})  # It also reads these.
    headers = {"Authorization": directory.http.headers["Authorization"]}
    client = WSGISCIMClient(get_wsgi_application(), base_url="http://127.0.0.1/scim/v2", headers=headers)
    results = check_server(client, seed=1)
    assert [f"{result.title}: {result.reason}" for result in results if result.status != Status.SUCCESS] == []
    assert {result.resource_type for result in results} >= {"User", "Group"}
    assert len(results) > 100
