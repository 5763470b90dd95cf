import json
import threading
import time
from contextlib import ExitStack

import pytest
from allauth.socialaccount.models import SocialAccount
from django.contrib.sessions.models import Session
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.frames import Frame, Opcode
from websockets.sync.client import connect as open_socket

from assistant.agent.actions import delete_conversation, send_message
from assistant.chat import live
from assistant.chat.actions import create_conversation, update_conversation
from assistant.chat.models import Item, Kind, Run, State
from assistant.chat.transcript import changing
from assistant.demo.model import Calls, Say
from assistant.identity import keys
from assistant.identity.actions import shut_out
from tests.fixtures.browser import session_of
from tests.support.installation import SCALED
from tests.support.services import wait_until

pytestmark = pytest.mark.scaled

MAIL = ("send_email", {"to": ["ann@contoso.example"], "subject": "Budget", "body": "Agreed."})


class Reader:
    """A client that keeps the transcript from the frames alone."""

    def __init__(self, socket):
        self.socket, self.items, self.state = socket, {}, {}

    def until(self, condition):
        while not condition(self):
            frame = json.loads(self.socket.recv(60))
            if frame["type"] == "state":
                self.state = frame
            elif frame["type"] == "item":
                self.items[frame["item"]["id"]] = frame["item"]
            else:
                assert frame["offset"] == len(self.items[frame["item"]][frame["field"]])
                self.items[frame["item"]][frame["field"]] += frame["text"]
        return self

    def until_status(self, status):
        return self.until(lambda reader: (reader.state.get("run") or {}).get("status") == status)

    @property
    def transcript(self):
        kept = (item for item in self.items.values() if item["state"] != "discarded")
        return sorted(kept, key=lambda item: item["position"])

    @property
    def texts(self):
        return [item["text"] for item in self.transcript]

    def close_code(self):
        with pytest.raises(ConnectionClosed) as closed:
            self.until(lambda reader: False)
        return closed.value.rcvd.code


@pytest.fixture
def chat(site, alice):
    return create_conversation(alice)


@pytest.fixture
def listen(site, chat, alice, api_key):
    def listen(after=0, headers=None, path=f"/ws/conversations/{chat.pk}/"):
        headers = {"Authorization": f"Bearer {api_key(alice, 'chat')}"} if headers is None else headers
        url = f"ws://127.0.0.1:{site.port}{path}?after={after}"
        socket = open_socket(url, additional_headers=headers, proxy=None, max_size=None, max_queue=1, close_timeout=0.1)
        return Reader(sockets.enter_context(socket))

    with ExitStack() as sockets:
        yield listen


def live_reader(listen, **options):
    return listen(**options).until(lambda reader: reader.state)


def browser(user, origin):
    return {"Cookie": f"sessionid={session_of(user)}", **({"Origin": origin} if origin else {})}


def test_state_plus_events_equals_a_fresh_load(listen, chat, alice, practice, connect, client_of):
    connect(alice, "microsoft")
    practice.model.script(Calls(("list_emails", {}), MAIL, text="On it.", reasoning="Hm."), Say("Sent. 好 👍"))
    early, client = live_reader(listen), client_of(alice)
    run = client.post("/invocations", json={"message": "Mail Ann", "conversation_id": str(chat.pk)}).json()
    early.until_status("waiting")
    resumed = listen(after=early.state["seq"])
    resumed.items = {id_: dict(item) for id_, item in early.items.items()}
    approval = client.get(f"/api/approvals/{run['approvals'][0]['id']}").json()
    client.post(f"/api/approvals/{approval['id']}/decision", json={"decision": "approve", "digest": approval["digest"]})

    followed = [reader.until_status("completed").transcript for reader in (early, resumed, listen())]
    fresh = client.get(f"/api/conversations/{chat.pk}/messages").json()["items"]
    assert followed == [fresh] * 3
    assert [item["kind"] for item in fresh] == ["user", "assistant", "call", "call", "assistant"]


def test_a_reader_who_joins_in_mid_answer_gets_all_of_it_once(listen, chat, alice, practice):
    text, hold = " ".join(f"w{number}" for number in range(40)), threading.Event()
    practice.model.script(Say(text, hold=hold, delay=0.01))
    first = live_reader(listen)
    send_message(alice, "Hi", chat)
    first.until(lambda reader: reader.texts[1:] not in ([], [""]))
    chat.refresh_from_db()
    late = listen(after=chat.last_seq).until(lambda reader: any(reader.texts))
    assert text.startswith(late.texts[0])
    hold.set()
    assert first.until_status("completed").texts == ["Hi", text]
    assert late.until_status("completed").texts == [text]


def test_a_slow_reader_gets_500_chunks_and_then_the_card(listen, chat, alice, practice, connect):
    connect(alice, "microsoft")
    text = " ".join(f"w{number}" for number in range(500))
    practice.model.script(Calls(MAIL, text=text, delay=0.002))
    reader = live_reader(listen)
    send_message(alice, "Mail Ann", chat)
    wait_until(lambda: Run.objects.get().status == "waiting")
    _, answer, call = reader.until_status("waiting").transcript
    assert (answer["text"], call["call"]["wait"]) == (text, "approval")


def test_text_that_was_lost_on_its_way_is_filled_in_from_the_database(listen, chat):
    def publish(offset, text):
        message = {"type": "text", "item": item.pk, "field": "text", "offset": offset, "text": text}
        live.publish([(live.group(chat.pk), message)])

    with changing(chat.pk) as transcript:
        item = transcript.add(Kind.ASSISTANT, None, state=State.STREAMING, text="one ")
    reader = live_reader(listen)
    publish(8, "three")
    Item.objects.update(text="one two ")
    # Embedded, what another process publishes never arrives.
    reader.until(lambda reader: reader.texts == ["one two three" if SCALED else "one two "])


def test_a_long_history_is_replayed_whole(listen, chat):
    with changing(chat.pk) as transcript:
        for number in range(450):
            transcript.add(Kind.USER, None, text=str(number))
    assert live_reader(listen).texts == [str(number) for number in range(450)]


def test_news_for_a_reader_who_is_leaving_is_no_error(listen, chat, site):
    with changing(chat.pk) as transcript:
        for _ in range(100):
            transcript.add(Kind.USER, None, text="x" * 100_000)
    leaving, staying = listen(), live_reader(listen, after=transcript.last_seq)
    leaving.socket.recv(60)
    # It says goodbye with megabytes unread, which keep the connection open for a while yet.
    leaving.socket.socket.sendall(Frame(Opcode.CLOSE, b"").serialize(mask=True))
    for title in ("One", "Two", "Three"):
        update_conversation(chat, title)
        staying.until(lambda reader, title=title: reader.state["title"] == title)
    assert "socket failed" not in site.log


def test_a_rename_reaches_other_tabs(listen, chat, site, alice):
    reader = live_reader(listen, headers=browser(alice, site.url))
    update_conversation(chat, "Renamed")
    reader.until(lambda reader: reader.state["title"] == "Renamed")


def test_the_socket_is_refused_to_all_but_its_owner_on_our_own_page(listen, site, alice, mallory, root, api_key):
    refused = [
        {"headers": {}},
        {"headers": {"Authorization": "Bearer dpt_wrong"}},
        {"headers": {"Authorization": f"Bearer {api_key(alice, 'tasks')}"}},
        {"headers": {"Authorization": f"Bearer {api_key(mallory, 'chat')}"}},
        {"headers": browser(mallory, site.url)},
        {"headers": browser(root, site.url)},
        *(
            {"headers": browser(alice, origin)}
            for origin in ("https://other.example", "http://127.0.0.1:1", "null", "")
        ),
        {"after": "soon"},
        {"path": "/ws/conversations/not-an-id/"},
    ]
    for options in refused:
        with pytest.raises(InvalidStatus, match="403"):
            listen(**options)


def test_the_socket_closes_when_its_session_or_key_ends(listen, site, alice):
    key, secret = keys.create(alice, ["chat"])
    by_key = live_reader(listen, headers={"Authorization": f"Bearer {secret}"})
    by_session = live_reader(listen, headers=browser(alice, site.url))
    keys.revoke(key)
    Session.objects.all().delete()
    assert (by_key.close_code(), by_session.close_code()) == (4401, 4401)


def test_the_socket_closes_when_alice_is_offboarded(listen, alice):
    reader = live_reader(listen)
    shut_out(alice)
    assert reader.close_code() == 4401


def test_the_socket_closes_when_its_conversation_is_deleted(listen, chat):
    reader = live_reader(listen)
    delete_conversation(chat)
    assert reader.close_code() == 4404


def test_the_socket_takes_no_messages(listen, chat):
    reader = live_reader(listen)
    reader.socket.send(json.dumps({"message": "Hi"}))
    update_conversation(chat, "Later")
    reader.until(lambda reader: reader.state["title"] == "Later")
    assert not Run.objects.exists()


def test_more_idle_sockets_than_database_connections_all_get_their_event(listen, chat):
    readers = [live_reader(listen) for _ in range(40)]
    update_conversation(chat, "News")
    for reader in readers:
        reader.until(lambda reader: reader.state["title"] == "News")


def test_a_card_of_95_000_chinese_characters_is_shown(listen, chat, alice, practice, connect):
    connect(alice, "microsoft")
    body = "请" * 95_000
    practice.model.script(Calls(("send_email", MAIL[1] | {"body": body})))
    reader = live_reader(listen)
    send_message(alice, "Mail Ann", chat)
    assert json.loads(reader.until_status("waiting").transcript[-1]["call"]["arguments"])["body"] == body


def test_the_socket_closes_when_its_entra_token_expires(listen, alice, practice):
    person = practice.people["alice"]
    SocialAccount.objects.create(user=alice, provider="microsoft", uid=f"{person.tid}:{person.oid}")
    expires = int(time.time()) + 3
    token = practice.entra.id_token("alice", scp="chat", exp=expires)
    assert listen(headers={"Authorization": f"Bearer {token}"}).close_code() == 4401
    assert time.time() >= expires


def test_one_persons_streams_are_capped_and_nobody_elses(listen, alice, bob, client_of, api_key, settings):
    headers = {"Authorization": f"Bearer {api_key(alice, 'chat')}"}
    readers = [live_reader(listen, headers=headers) for _ in range(settings.DEPUTY_STREAMS_PER_PERSON)]
    assert listen().close_code() == 4429
    for way in ({"stream": True}, {"wait": True}):
        refusal = client_of(alice).post("/invocations", json={"message": "Hi", **way})
        assert (refusal.status_code, refusal.json()["code"]) == (429, "too_many_streams")
    assert not Run.objects.exists()

    his = {"Authorization": f"Bearer {api_key(bob, 'chat')}"}
    live_reader(listen, headers=his, path=f"/ws/conversations/{create_conversation(bob).pk}/")
    readers[0].socket.close()
    wait_until(lambda: client_of(alice).post("/invocations", json={"message": "Hi", "stream": True}).is_success)
