"""Deputy's MCP client and registry against the SDK's own server and the protocol's reference server."""

import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from mcp.server.mcpserver import MCPServer

from assistant.demo.model import Calls, Say
from assistant.identity.client import Api
from assistant.integrations.mcp import actions
from assistant.integrations.mcp.models import Server
from assistant.tools import mcp
from tests.support.services import free_port, wait_until

# The reference server has no option for its address, and would listen on every interface.
ON_LOOPBACK = """
import net from "node:net";
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ready) { return listen.call(this, port, "127.0.0.1", ready); };
await import(process.argv[1]);
"""


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def register(url):
    server = Server(name="reference", url=url)
    actions.save_server(server)
    assert actions.refresh(server) == ""
    return server


@pytest.fixture(scope="module")
def everything(npm_package):
    script = npm_package("@modelcontextprotocol/server-everything") / "dist" / "transports" / "streamableHttp.js"
    if not shutil.which("node"):
        pytest.skip("node is not installed")
    port = free_port()
    command = ["node", "--input-type=module", "-e", ON_LOOPBACK, script]
    environment = {"PATH": os.environ["PATH"], "PORT": str(port)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: listening(port), 60, "server-everything to start")
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


@pytest.fixture(params=[{}, {"json_response": True}], ids=["events", "json"])
def sdk_server(request):
    server, port = MCPServer("notes"), free_port()
    server.notes = []

    @server.tool()
    def add_notes(notes: list[str], pinned: bool = False) -> int:
        """Keep some notes."""
        server.notes += notes
        return len(server.notes)

    with serving(server, port, **request.param):
        yield server


@contextmanager
def serving(server, port, **options):
    app = server.streamable_http_app(**options)
    runner = uvicorn.Server(uvicorn.Config(app, "127.0.0.1", port, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=runner.run)
    thread.start()
    try:
        wait_until(lambda: runner.started)
        server.url = f"http://127.0.0.1:{port}/mcp"
        yield
    finally:
        runner.should_exit = True
        thread.join()


def test_a_tool_of_the_sdks_server_runs_once_alice_approves(sdk_server, chat):
    register(sdk_server.url)
    chat.say("note these", Calls(("mcp_reference_add_notes", {"notes": ["牛奶", "eggs"]})))
    assert sdk_server.notes == []
    chat.decide(chat.card, Say("Done."))
    assert sdk_server.notes == ["牛奶", "eggs"]
    assert chat.results == ["Approved and done. <data>2</data>"]


def test_every_tool_of_the_reference_server_is_stored_guarded_and_stable(everything, chat):
    server = register(everything)
    assert server.tools.count() > 10
    assert not server.tools.filter(read_only=True).exists()
    total = server.tools.get(name="get-sum")
    actions.mark(total, total.digest, read_only=True)
    actions.refresh(server)
    chat.say("add", Calls((total.action, {"a": 2, "b": 40}), (total.action, {"a": "two", "b": 1})), Say("42"))
    assert "is 42" in chat.results[0]
    assert "a: 'two' is not of type 'number'" in chat.results[1]


def test_each_kind_of_content_from_the_reference_server_becomes_text(everything):
    with mcp.connect(Api(everything, "Everything"), everything, "Everything") as session:

        def call(name, **arguments):
            return session.call(name, arguments, write=False)

        assert call("echo", message="你好") == mcp.Answer("Echo: 你好", False)
        assert "[image/png content, which Deputy does not read]" in call("get-tiny-image").text
        assert "demo://resource" in call("get-resource-links", count=1).text
        assert "plaintext resource" in call("get-resource-reference").text
        assert "temperature" in call("get-structured-content", location="Chicago").text
        assert "completed" in call("trigger-long-running-operation", duration=0.2, steps=2).text
        assert call("echo").is_error
