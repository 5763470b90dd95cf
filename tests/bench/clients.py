"""One person's chat, with Deputy over its websocket, or with Deputy or the peer over server-sent events."""

import json
import time
import uuid
from dataclasses import dataclass, field

from tests.bench.model import TICKS


@dataclass
class Turn:
    """When each word of an answer arrived."""

    asked: float = field(default_factory=time.monotonic)
    first_token: float = 0
    text: str = ""
    lags: list = field(default_factory=list)

    def hear(self, more):
        now = time.monotonic()
        self.text += more
        if more and not self.first_token:
            self.first_token = now - self.asked
        self.lags += [now - int(word) / TICKS for word in more.split()]


class DeputyChat:
    def __init__(self, http, url, key, conversation=None):
        self.http, self.url, self.conversation = http, url, conversation
        self.headers = {"Authorization": f"Bearer {key}"}

    async def call(self, method, path, body=None):
        async with self.http.request(method, self.url + path, json=body, headers=self.headers) as response:
            assert response.ok, await response.text()
            return await response.json()

    async def open(self):
        """As an open page has it: a conversation, and a socket that has caught up."""
        if self.conversation:
            conversation = await self.call("GET", f"/api/conversations/{self.conversation}")
        else:
            conversation = await self.call("POST", "/api/conversations", {})
        self.conversation = conversation["id"]
        address = f"{self.url}/ws/conversations/{self.conversation}/?after={conversation['last_seq']}"
        self.socket = await self.http.ws_connect(address, headers=self.headers)
        await self.until(lambda frame: frame["type"] == "state")
        return self

    async def until(self, wanted):
        while not wanted(frame := await self.socket.receive_json(timeout=120)):
            pass
        return frame

    def send(self, message):
        body = {"message": message, "conversation_id": self.conversation, "client_message_id": uuid.uuid4().hex}
        return self.call("POST", "/invocations", body | {"wait": False})

    async def ask(self, message, group):
        turn = Turn()
        sending = group.create_task(self.send(message))

        def ended(frame):
            if frame["type"] == "text":
                turn.hear(frame["text"])
            elif frame["type"] == "item" and frame["item"]["kind"] == "assistant":
                turn.hear(frame["item"]["text"][len(turn.text) :])
            return frame["type"] == "state" and frame["run"] and frame["run"]["status"] not in ("queued", "running")

        run = (await self.until(ended))["run"]
        assert (run["run_id"], run["status"]) == ((await sending)["run_id"], "completed"), run
        return turn

    async def close(self):
        await self.socket.close()


class EventChat:
    """A new conversation with no socket: one POST, which is answered with server-sent events."""

    def __init__(self, http, url, path, body, headers=None):
        self.http, self.url, self.path, self.body, self.headers = http, url, path, body, headers

    async def open(self):
        """Leaves a connection in the pool, as the client with a socket has one."""
        async with self.http.get(f"{self.url}/ping") as response:
            await response.read()
        return self

    async def ask(self, message, group):
        turn = Turn()
        body = self.body | {"message": message}
        async with self.http.post(
            self.url + self.path, json=body, headers=self.headers, raise_for_status=True
        ) as reply:
            async for line in reply.content:
                if line.startswith(b"data:"):
                    turn.hear(json.loads(line[5:])["token"])
        return turn

    async def close(self):
        pass
