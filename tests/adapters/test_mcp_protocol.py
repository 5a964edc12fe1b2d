"""What JSON-RPC and each version of MCP require, over stdio and over HTTP."""

import io
import tracemalloc

import pytest

from bethink_adapters.mcp import lines
from bethink_adapters.mcp.reply_size import MAX_REPLY_BYTES
from tests.helpers.mcp import MODERN, OverHttp, OverStdio, as_bytes, request

BATCHING = "2025-03-26"
PING = request("ping")
NOTIFICATION = {"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}
DEEP = b"[" * 50_000 + b"]" * 50_000

# What is sent, then the reply's id and its error code.
ANSWERED = [
    (b"not JSON", None, -32700),
    (b'{"jsonrpc": "2.0", "id": 1, "method": "ping"', None, -32700),
    (as_bytes(PING) * 2, None, -32700),
    (b'{"jsonrpc": "2.0", "id": 1, "method": "caf\xe9"}', None, -32700),
    (as_bytes(PING).decode().encode("utf-16"), None, -32700),
    (b"\0", None, -32700),
    (b"[" * 50_000, None, -32700),
    (b'{"jsonrpc": "2.0", "method": "ping", "id": %b}' % (b"9" * 5000), None, -32700),
    *((other, None, -32600) for other in (b"null", b"7", b'"ping"', {}, DEEP)),
    ({"jsonrpc": "2.0", "id": 1}, 1, -32600),
    ({"id": 1, "method": "ping"}, 1, -32600),
    (PING | {"jsonrpc": 2.0}, 1, -32600),
    (PING | {"params": "all"}, 1, -32600),
    ({"jsonrpc": "2.0", "method": 1, "params": "bar"}, None, -32600),
    *((PING | {"id": id}, None, -32600) for id in (None, True, 1.5, [1], {"a": 1})),
    *((PING | {"id": id}, id, None) for id in (0, -1, 2**70, "", "1", "\u732b\n")),
    (b"\xef\xbb\xbf" + as_bytes(PING), 1, None),
    (b" " + as_bytes(PING) + b"\r", 1, None),
    (PING | {"params": None, "error": 1}, 1, None),
    (b'{"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"a": %b}}' % DEEP, 1, None),
    (request("tools/unknown"), 1, -32601),
    (request("logging/setLevel", level="info"), 1, -32601),
    (PING | {"params": [1]}, 1, -32602),
    (request("tools/call"), 1, -32602),
    (request("tools/call", name="unknown"), 1, -32602),
    (request("tools/call", name="get-memory", arguments=[]), 1, -32602),
    (request("tools/list", cursor="made up"), 1, -32602),
    (request("prompts/get", name="unknown"), 1, -32602),
]
UNANSWERED = [
    NOTIFICATION,
    NOTIFICATION | {"id": None},
    NOTIFICATION | {"params": [1]},
    NOTIFICATION | {"method": "unknown"},
    NOTIFICATION | {"method": "tools/call", "params": {"name": "unknown"}},
    NOTIFICATION | {"method": "notifications/cancelled", "params": {"requestId": []}},
    {"jsonrpc": "2.0", "id": 5, "result": {}},
    {"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "Parse error"}},
]


@pytest.fixture(params=[OverStdio, OverHttp])
def client(request, api):
    return request.param(api.configure().start())


def outcome(reply):
    assert reply["jsonrpc"] == "2.0"
    return reply["id"], None if "result" in reply else reply["error"]["code"]


def test_each_message_gets_the_answer_that_is_due(client):
    for sent, id, code in ANSWERED:
        assert outcome(client.send(sent)) == (id, code), as_bytes(sent)[:200]

    for sent in UNANSWERED:
        assert client.send(sent) is None, sent

    for version, code in (("2024-11-05", -32002), ("2025-11-25", -32002), (MODERN, -32602)):
        reply = client.send(request("resources/read", uri="memory://other"), version)
        assert (outcome(reply), reply["error"]["data"]) == ((1, code), {"uri": "memory://other"})

        for method, name in (("resources/templates", "resourceTemplates"), ("prompts", "prompts")):
            assert client.send(request(f"{method}/list"), version)["result"][name] == []


def test_batches(client):
    fact = {"eventType": "note", "content": "Cats purr"}
    capture = request("tools/call", "c", name="capture-memory", arguments=fact)

    for version in ("2025-06-18", "2025-11-25", MODERN):
        assert outcome(client.send([PING, capture], version)) == (None, -32600)

    batch = [
        PING,
        NOTIFICATION,
        7,
        [PING],
        capture,
        request("x", 2),
        request("initialize", 3),
        PING,
    ]
    assert sorted(map(outcome, client.send(batch, BATCHING)), key=str) == [
        ("c", None),
        (1, -32600),
        (1, None),
        (2, -32601),
        (3, -32600),
        (None, -32600),
        (None, -32600),
    ]

    assert client.send([PING], "2024-11-05") == [{"jsonrpc": "2.0", "id": 1, "result": {}}]
    assert [outcome(reply) for reply in client.send([7], BATCHING)] == [(None, -32600)]
    assert client.send([*UNANSWERED, {"result": 1}], BATCHING) is None
    for refused in ([], [PING] * 1001):
        assert outcome(client.send(refused, BATCHING)) == (None, -32600)

    [stats] = client.send(request("resources/read", uri="memory://stats"))["result"]["contents"]
    assert '"totalMemories":1,' in stats["text"]


def test_errors_do_not_quote_long_input_whole(client):
    long = "\u732b" * 30_000

    for sent in (
        request(long),
        request("tools/call", name=long),
        request("tools/call", name="get-memory", arguments={"id": "a", long: 1}),
        request("resources/read", uri=long),
        request("prompts/get", name=long),
    ):
        reply = client.send(sent)
        assert reply["id"] == 1
        assert "error" in reply or reply["result"]["isError"]
        assert len(as_bytes(reply)) < MAX_REPLY_BYTES


def test_a_batch_over_http_needs_no_version_but_the_other_headers(api):
    client = OverHttp(api.configure().start())

    assert outcome(*client.post([PING], {}).json()) == (1, None)
    assert client.post([PING], {"Content-Type": "text/plain"}).status_code == 400
    assert client.post(b"", {}).status_code == 400


def test_blank_lines_long_lines_and_a_cancelled_member(api, monkeypatch):
    client = OverStdio(api.configure(enable='"http", "executions"').start())
    assert client.send(b"\n \t\r\n\xef\xbb\xbf") is None

    job = api.program.call("execution.queue", language="bash", code="sleep 1")["id"]
    waiting = {"id": job, "waitSeconds": 30}
    wait = request("tools/call", 2, name="get-execution-output", arguments=waiting)
    cancel = NOTIFICATION | {"method": "notifications/cancelled", "params": {"requestId": 2}}
    assert outcome(*client.send([wait, PING, cancel], BATCHING)) == (1, None)

    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 100_000)
    params = {"id": 9, "text": "x" * 300_000}
    for sent, id in (
        (request("ping", 7, inner=params), 7),
        ({"method": "ping", "params": params, "jsonrpc": "2.0", "id": "last"}, "last"),
        ({"method": "ping", "params": {"text": "x" * 300_000, "id": 9}}, None),
    ):
        assert outcome(client.send(sent)) == (id, -32600)


def test_a_long_line_is_not_held_whole(monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 100_000)
    stream = io.BytesIO(b"x" * 10_000_000 + b"\nnext")

    tracemalloc.start()
    read = list(lines.read_lines(stream))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert read == [lines.LongLine(None), b"next"]
    assert peak < 2_000_000


def test_every_tool_has_every_hint(api):
    added = '[plugins.mcp]\noperations = ["memory.list", "note.delete"]'
    client = OverStdio(api.configure(added, enable='"http", "executions"').start())
    tools = client.send(request("tools/list"))["result"]["tools"]

    def having(hint):
        return {tool["name"] for tool in tools if tool["annotations"][hint]}

    reads = {"retrieve-memories", "build-context", "get-memory", "diff-memory"}
    reads |= {"get-execution-output", "memory-list"}
    assert having("readOnlyHint") == reads
    assert having("idempotentHint") == reads | {"confirm-memory", "cancel-execution"}
    assert having("openWorldHint") == {"run-code"}
    assert having("destructiveHint") == {
        *("update-memory", "forget-memory", "update-note"),
        *("run-code", "cancel-execution", "note-delete"),
    }
