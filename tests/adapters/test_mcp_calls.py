"""After its first tool call, a connection answers the others alike, but without the SDK."""

import json
import threading

import pytest
from mcp.server.runner import ServerRunner

from bethink import Projects
from bethink.home import Home
from bethink_adapters.mcp.local import LocalServer
from tests.helpers.mcp import MODERN, as_bytes, request
from tests.helpers.waiting import HANG_SECONDS, eventually


def call(tool, id=1, **arguments):
    return request("tools/call", id, name=tool, arguments=arguments)


class Client:
    def __init__(self, server):
        self._socket = server.connect([])
        self._socket.settimeout(HANG_SECONDS)
        self._replies = self._socket.makefile("rb")

        about = {"name": "test", "version": "1"}
        self.ask(
            request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
        )

    def send(self, *messages):
        self._socket.sendall(b"".join(as_bytes(message) + b"\n" for message in messages))

    def read(self):
        return json.loads(self._replies.readline())

    def ask(self, message):
        self.send(message)
        return self.read()

    def close(self):
        self._replies.close()
        self._socket.close()


@pytest.fixture
def server(cli, monkeypatch):
    monkeypatch.chdir(cli.project)
    server = LocalServer(Home.find(path=cli.home))
    yield server
    server.close()


@pytest.fixture
def connect(server):
    clients = []

    def connect(*, warm):
        clients.append(client := Client(server))
        if warm:
            client.ask(call("get-memory", key="none"))
        return client

    yield connect
    for client in clients:
        client.close()


def test_a_later_call_gets_the_reply_that_a_first_one_would(connect):
    warm = connect(warm=True)
    warm.ask(call("capture-memory", eventType="note", content='Naïve \u732b "prices"', key="k"))
    envelope = {"io.modelcontextprotocol/protocolVersion": MODERN}

    for message in (
        call("retrieve-memories", "text", query="prices", limit="3"),
        call("get-memory", 2**70, key="absent"),
        call("retrieve-memories"),
        call("unknown"),
        request("tools/call"),
        request("tools/call", name="get-memory", arguments=[]),
        request("tools/call", name="get-memory", arguments=None),
        request("tools/call", name="get-memory", _meta=envelope),
        request("tools/call", name="get-memory", _meta={"progressToken": [1]}),
    ):
        assert warm.ask(message) == connect(warm=False).ask(message)


def test_a_plain_call_passes_the_sdk_by(connect, monkeypatch):
    client = connect(warm=True)
    monkeypatch.delattr(ServerRunner, "_make_context")

    reply = client.ask(call("capture-memory", eventType="note", content="Prices are cents"))

    assert reply["result"]["content"][0]["text"].startswith("Memory captured: ")


def test_slow_calls_hold_up_nothing_and_a_cancelled_one_gets_no_reply(
    cli, connect, server, monkeypatch
):
    client, released = connect(warm=True), threading.Event()
    projects = server._runtime.use(Projects)
    checkout = projects.checkout
    monkeypatch.setattr(projects, "checkout", lambda c: released.wait(HANG_SECONDS) and checkout(c))

    slow = [call("capture-memory", id, eventType="note", content=f"Fact {id}") for id in range(6)]
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 0}}
    client.send(*slow, cancel, call("get-memory", "quick", key="none"))
    assert client.read()["id"] == "quick"

    released.set()
    assert sorted(client.read()["id"] for _ in slow[1:]) == [1, 2, 3, 4, 5]
    eventually(lambda: cli.call("memory.stats")["totalMemories"] == len(slow))
    assert client.ask(request("ping", "last"))["id"] == "last"
