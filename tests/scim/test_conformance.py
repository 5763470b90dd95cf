from django.core.wsgi import get_wsgi_application
from scim2_client.engines.wsgi import WSGISCIMClient
from scim2_tester import Status, check_server


def test_an_independent_tester_finds_nothing_against_the_standard(api_key, root, settings):
    settings.DEPUTY_BASE_URL = "http://127.0.0.1"
    headers = {"Authorization": f"Bearer {api_key(root, 'scim')}"}
    client = WSGISCIMClient(get_wsgi_application(), base_url="http://127.0.0.1/scim/v2", headers=headers)
    results = check_server(client, seed=1)
    faults = [f"{result.title}: {result.reason}" for result in results if result.status != Status.SUCCESS]
    assert not faults, "\n".join(faults)
    assert {result.resource_type for result in results} >= {"User", "Group"}
    assert len(results) > 100
