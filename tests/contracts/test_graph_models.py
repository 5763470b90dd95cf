"""The tools' requests and the practice Graph's answers, held against the models of Microsoft's SDK."""

import dataclasses
from datetime import UTC, datetime
from importlib import import_module

import httpx2
import pytest

REASON = "msgraph-sdk is not installed"
pytest.importorskip("msgraph", reason=REASON)
JsonParseNode = pytest.importorskip("kiota_serialization_json.json_parse_node", reason=REASON).JsonParseNode

MODELS = {
    "User": "models.user",
    "Message": "models.message",
    "Event": "models.event",
    "MessageCollectionResponse": "models.message_collection_response",
    "EventCollectionResponse": "models.event_collection_response",
    "ODataError": "models.o_data_errors.o_data_error",
    "SendMailPostRequestBody": "users.item.send_mail.send_mail_post_request_body",
    "ReplyPostRequestBody": "users.item.messages.item.reply.reply_post_request_body",
}


def model(name):
    return getattr(import_module(f"msgraph.generated.{MODELS[name]}"), name)


def unknown_fields(value):
    if isinstance(value, list):
        return [name for item in value for name in unknown_fields(item)]
    if not dataclasses.is_dataclass(value):
        return []
    fields = [item for name, item in vars(value).items() if name not in ("additional_data", "backing_store")]
    return [*(value.additional_data or {}), *unknown_fields(fields)]


def parsed(name, data):
    value = JsonParseNode(data).get_object_value(model(name))
    assert unknown_fields(value) == []
    return value


@pytest.fixture
def graph(practice):
    token = practice.entra.issue("alice", "Mail.Read Calendars.Read")["access_token"]
    with httpx2.Client(base_url=f"{practice.graph.url}/v1.0", headers={"Authorization": f"Bearer {token}"}) as client:
        yield client


@pytest.mark.slow
def test_the_sdk_knows_every_field_of_the_profile_the_mail_and_an_error(graph):
    assert parsed("User", graph.get("me").json()).mail == "alice@contoso.example"
    listing = parsed("MessageCollectionResponse", graph.get("me/messages?$top=5").json())
    assert listing.odata_next_link
    assert listing.value[2].reply_to[0].email_address.address == "events@fabrikam-mail.example"
    assert listing.value[0].received_date_time < datetime.now(UTC)
    assert listing.value[0].body.content_type.value == "html"
    assert parsed("ODataError", graph.get("me/messages/none").json()).error.code == "ErrorItemNotFound"


@pytest.mark.slow
def test_the_sdk_knows_every_field_of_the_events(graph):
    year = datetime.now(UTC).year
    view = graph.get(f"me/calendarView?startDateTime={year - 1}-01-01&endDateTime={year + 2}-01-01&$top=999").json()
    events = parsed("EventCollectionResponse", view).value
    assert {event.type.value for event in events} == {"occurrence", "singleInstance"}
    assert {event.is_all_day for event in events} == {True, False}


@pytest.mark.slow
def test_the_sdk_knows_every_field_that_the_tools_send(toolbox, practice):
    toolbox.approve("send_email", to=["ann@x.example"], cc=["bob@x.example"], subject="Hi", body="Hello").perform()
    toolbox.approve(
        "reply_to_email", email_id=practice.graph.find_mail("alice", "Budget")["id"], body="Hello"
    ).perform()
    bodies = [request.json for request in practice.graph.received("POST", "*")]
    # The SDK spells an action's parameters with capitals. Graph ignores their case, and its documents use none.
    bodies = [{name[0].upper() + name[1:]: value for name, value in body.items()} for body in bodies]
    sent, reply = map(parsed, ["SendMailPostRequestBody", "ReplyPostRequestBody"], bodies)
    assert (sent.message.body.content_type.value, sent.message.body.content) == ("text", "Hello")
    assert (reply.message.body, "Hello" in reply.comment) == (None, True)  # Graph refuses a reply that has both.
    assert [each.message.internet_message_headers[0].name for each in (sent, reply)] == ["x-deputy-approval"] * 2
    assert len(bodies) == 2


@pytest.mark.slow
def test_the_sdk_knows_every_field_that_the_tools_select(toolbox, practice):
    mail, event = practice.graph.mailbox("alice")[0]["id"], practice.graph.calendar("alice")[0].id
    toolbox.read("list_emails")
    toolbox.read("get_email", email_id=mail)
    toolbox.approve("reply_to_email", email_id=mail, body="Yes").reconcile()
    toolbox.read("search_calendar_events", query="budget")
    toolbox.read("get_calendar_event", event_id=event)
    requests = practice.graph.received("GET", "/v1.0/me/*")
    assert len(requests) == 7
    for request in requests:
        known = model("Message" if "/messages" in request.path else "Event")().get_field_deserializers()
        assert set(request.query["$select"].split(",")) <= set(known)


@pytest.mark.slow
def test_an_unknown_field_is_noticed():
    data = {"toRecipients": [{"emailAddress": {"adress": "ann@x.example"}}]}
    assert unknown_fields(JsonParseNode(data).get_object_value(model("Message"))) == ["adress"]
