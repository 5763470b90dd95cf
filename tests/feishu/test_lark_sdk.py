"""Our reading of events, our requests and the practice service, each held against Feishu's own SDK."""

import json
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import pytest

from assistant.demo.model import Say
from assistant.feishu import events

pytestmark = pytest.mark.skipif(not find_spec("lark_oapi"), reason="lark-oapi is not installed")

# In a process of its own: importing the SDK takes an event loop and loads thousands of modules.
SCRIPT = """
import json, sys
import lark_oapi as lark
from lark_oapi.api.im.v1 import CreateMessageRequest, CreateMessageRequestBody

given, seen = json.load(sys.stdin), []
handler = lark.EventDispatcherHandler.builder(given["key"], given["token"])
handler = handler.register_p2_im_message_receive_v1(seen.append).build()
statuses = []
for body, headers in given["deliveries"]:
    request = lark.RawRequest()
    request.uri, request.body, request.headers = "/", body.encode(), headers
    statuses.append(handler.do(request).status_code)

client = lark.Client.builder().app_id(given["app_id"]).app_secret(given["secret"]).domain(given["url"]).build()
body = CreateMessageRequestBody.builder().receive_id(given["open_id"]).msg_type("interactive")
body = body.content(given["content"]).uuid(given["uuid"]).build()
sent = client.im.v1.message.create(CreateMessageRequest.builder().receive_id_type("open_id").request_body(body).build())
events = [json.loads(lark.JSON.marshal(each.event)) for each in seen]
print(json.dumps({"statuses": statuses, "events": events, "code": sent.code, "message_id": sent.data.message_id}))
"""


@pytest.mark.slow
def test_the_official_sdk_reads_the_same_events_and_makes_the_same_requests(bot):
    feishu = bot.feishu
    bot.say("Hello", Say("你好"))
    our_token, *_, our_message = feishu.requests
    event = feishu.message_event("alice", "你好 😀")
    good = feishu.seal(event)
    deliveries = [good, replace(good, headers=feishu.seal(event).headers), feishu.seal(event, key="other")]
    given = {
        "key": feishu.encrypt_key,
        "token": feishu.verification_token,
        "app_id": feishu.app_id,
        "secret": feishu.app_secret,
        "url": feishu.url,
        "deliveries": [(delivery.body.decode(), delivery.headers) for delivery in deliveries],
        "open_id": feishu.open_id("alice"),
        "content": our_message.json["content"],
        "uuid": our_message.json["uuid"],
    }
    done = subprocess.run([sys.executable, "-c", SCRIPT], input=json.dumps(given), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    theirs = json.loads(done.stdout.splitlines()[-1])

    accepted = [bot.deliver(delivery).status_code == 200 for delivery in deliveries]
    assert accepted == [status == 200 for status in theirs["statuses"]] == [True, False, False]
    assert theirs["events"] == [events.read(good.body, good.headers)["event"]] == [event["event"]]
    for ours, official in zip([our_token, our_message], feishu.requests[-2:], strict=True):
        assert ours is not official
        assert (ours.method, ours.raw_path, ours.json) == (official.method, official.raw_path, official.json)
    assert (theirs["code"], theirs["message_id"][:3]) == (0, "om_")
