import datetime
import ipaddress
import json
import re
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from prometheus_client.parser import text_string_to_metric_families

from tests.helpers.http import error_of
from tests.helpers.waiting import HANG_SECONDS

NOTE = {"eventType": "note", "content": "Prices are integer cents"}

PLUGIN = """
from bethink import Caller, Operation, Request, Result, hookimpl

class Greet(Request):
    name: str

class Greeting(Result, kw_only=True):
    text: str

def greet(request: Greet, caller: Caller) -> Greeting:
    return Greeting(text={"you": f"Hello from {caller.user}"}[request.name])

@hookimpl
def bethink_operations():
    yield Operation.of(greet, "hello.greet", "read", "Greet <someone>.")
"""


def test_operations_and_their_errors(api):
    token = api.configure().start().token("test", "--user", "sam")

    id = api.call(token, "memory.capture", **NOTE)["id"]

    assert api.call(token, "memory.search", query="prices")["items"][0]["id"] == id
    assert api.program.call("memory.get", id=id, project="default")["owner"] == "sam"

    missing = api.post(token, "memory.capture", content="x")
    assert (error_of(missing), missing.json()["error"]["message"]) == (
        (400, "invalid_input"),
        "eventType is required",
    )
    assert error_of(api.post(token, "memory.get", id="mem_1")) == (404, "not_found")
    assert (
        error_of(api.post(token, "memory.nothing"))
        == error_of(api.get(token, "/x"))
        == (404, "not_found")
    )
    assert error_of(api.get(token, "/v1/memory/stats")) == (405, "method_not_allowed")

    for body in (b"{", b"[]", b"\xff", b"[" * 100_000, b'{"query": "\\ud800"}'):
        sent = api.client.post(
            "/v1/memory/search", content=body, headers={"Authorization": f"Bearer {token}"}
        )
        assert error_of(sent) == (400, "invalid_input")


def test_a_third_party_operation_is_served_and_documented(api_process):
    api = api_process
    api.program.install_plugin("hello", PLUGIN)
    token = api.configure(enable='"http", "hello"').start().token("test", "--user", "sam")

    assert api.call(token, "hello.greet", name="you")["text"] == "Hello from sam"
    assert error_of(api.post(token, "hello.greet", name="a private word")) == (500, "internal")

    document, page = api.get(token, "/schema/openapi.json").json(), api.client.get("/docs").text
    assert document["components"]["schemas"]["Greet"]["required"] == ["name"]
    assert len(document["paths"]) == len(api.call(token, "system.operations")["items"]) + 1
    assert "POST /v1/hello/greet</code> Greet &lt;someone&gt;." in page
    assert not re.search(r"<script|<link|src=|//|url\(", page)

    entries = [json.loads(line) for line in api.program.log.splitlines()]
    assert [entry["error"] for entry in entries if "trace" in entry] == ["KeyError"]
    assert ("a private word" in api.program.log, token in api.program.log) == (False, False)


def test_only_health_and_the_docs_need_no_token(api):
    token = api.configure().start().token()

    for path in (
        "/metrics",
        "/schema/openapi.json",
        "/mcp",
        "/v1/events",
        "/health/../metrics",
        "/x",
    ):
        assert (
            error_of(api.client.get(path))
            == error_of(api.get("wrong", path))
            == (401, "unauthorized")
        )
    assert {api.client.get(path).status_code for path in ("/health", "/docs", "/schema")} == {200}

    assert api.call(token, "memory.stats")["totalMemories"] == 0
    assert token not in api.program.run("token", "list").stdout
    api.program.run("token", "revoke", "test")
    assert error_of(api.post(token, "memory.stats")) == (401, "unauthorized")


def test_host_and_origin(api):
    api.configure(
        'allowed_hosts = ["memory.example"]\nallowed_origins = ["https://app.example"]'
    ).start()

    def status(**headers):
        return api.client.get("/health", headers=headers).status_code

    assert [status(host=name) for name in ("localhost:1", "Memory.example", "[::1]:1")] == [200] * 3
    assert [status(host=name) for name in ("other.example", "localhost.other.example", "[")] == [
        421
    ] * 3
    assert [status(origin=name) for name in (api.url, "https://app.example")] == [200] * 2
    assert [
        status(origin=name) for name in ("https://other.example", "null", "http://127.0.0.1:1")
    ] == [403] * 3


def test_limits(api):
    token = api.configure("max_body_bytes = 1000\nrequests_per_second = 0.001").start().token()
    tokens = [token, api.token("second"), api.token("third")]

    with socket.create_connection(("127.0.0.1", api.port), timeout=HANG_SECONDS) as connection:
        head = (
            f"POST /v1/memory/capture HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}"
        )
        connection.sendall(f"{head}\r\nContent-Length: 9999999999\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")

    chunked = api.client.post(
        "/mcp", content=iter([b"x" * 600] * 2), headers={"Authorization": f"Bearer {tokens[1]}"}
    )
    assert error_of(chunked) == (413, "too_large")

    again = api.post(token, "memory.stats")
    assert (error_of(again), int(again.headers["retry-after"]) > 0) == ((429, "rate_limited"), True)
    assert api.post(tokens[2], "memory.stats").status_code == 200


def test_a_retried_write_is_stored_once(api_process):
    api = api_process
    token, other = api.configure().start().token(), api.token("other")
    key = {"Idempotency-Key": "one"}

    assert api.post(token, "memory.capture", key, content="x").status_code == 400
    with ThreadPoolExecutor(8) as pool:
        ids = set(
            pool.map(
                lambda _: api.call(token, "memory.capture", headers=key, **NOTE)["id"], range(8)
            )
        )

    api.process.kill()
    api.process.wait()
    ids.add(api.start().call(token, "memory.capture", headers=key, **NOTE)["id"])

    assert (len(ids), api.call(token, "memory.stats")["totalMemories"]) == (1, 1)
    assert error_of(api.post(token, "memory.capture", key, **NOTE, tags=["x"])) == (409, "conflict")
    assert api.call(other, "memory.capture", headers=key, **NOTE)["id"] not in ids


def test_the_event_stream_shows_each_caller_its_own(api):
    api.configure().start()
    watcher, writer = (
        api.token("watcher", "--project", "shop", "--user", "kim"),
        api.token("writer"),
    )

    with api.client.stream(
        "GET", "/v1/events", headers={"Authorization": f"Bearer {watcher}"}
    ) as stream:
        lines = stream.iter_lines()
        next(lines)

        for hidden in (
            {"project": "other"},
            {"scope": "global"},
            {"project": "shop", "private": True},
        ):
            id = api.call(writer, "memory.capture", **NOTE, **hidden)["id"]
            api.call(writer, "memory.forget", id=id, project=hidden.get("project"))
        api.call(writer, "session.create", project="shop")
        api.call(writer, "note.create", content="Mine", scope="global")
        id = api.call(writer, "memory.capture", **NOTE, project="shop")["id"]

        told = (line for line in lines if line.startswith(("event:", "data:")))
        assert (next(told), json.loads(next(told)[5:])["id"]) == ("event: memory.captured", id)

        api.program.run("token", "revoke", "watcher")
        api.call(writer, "memory.capture", **NOTE, project="shop")
        assert list(told) == []


@pytest.mark.anyio
async def test_mcp_over_http(api):
    api.configure().start()
    writer, reader = (
        api.token("writer"),
        api.token("reader", "--scope", "read", "--project", "shop"),
    )

    async def call(token, path, tool, **arguments):
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {token}"}, trust_env=False
            ) as http,
            Client(streamable_http_client(api.url + path, http_client=http)) as client,
        ):
            return (await client.call_tool(tool, arguments)).content[0].text

    assert (await call(writer, "/mcp?project=shop", "capture-memory", **NOTE)).startswith(
        "Memory captured"
    )
    assert "integer cents" in await call(reader, "/mcp", "retrieve-memories", query="prices")
    assert "needs the write scope" in await call(reader, "/mcp", "capture-memory", **NOTE)
    assert "not for that project" in await call(
        reader, "/mcp?project=x", "retrieve-memories", query="a"
    )


def test_metrics(api):
    token = api.configure().start().token()
    api.call(token, "memory.capture", **NOTE)
    api.post(token, "memory.capture")

    def samples(token):
        families = text_string_to_metric_families(api.get(token, "/metrics").text)
        every = (sample for family in families for sample in family.samples)
        return {
            s.name: s.value for s in every if s.labels.get("operation") in (None, "memory.capture")
        }

    assert (
        samples(token).items()
        >= {
            "bethink_operation_duration_seconds_count": 2,
            "bethink_operations_total": 2,
            "bethink_operation_errors_total": 1,
            "bethink_store_memories": 1,
            "bethink_pending_events": 0,
            "bethink_cache_entries": 0,
        }.items()
    )
    assert samples(token)["bethink_store_bytes"] > 0
    assert "bethink_store_memories" not in samples(api.token("limited", "--project", "shop"))
    assert error_of(api.get(api.token("writer", "--scope", "write"), "/metrics")) == (
        403,
        "forbidden",
    )


def test_status_has_timings_with_http_off(cli):
    cli.serve()
    cli.run("remember", "Something")
    cli.run("call", "memory.capture", "{}", code=1)

    timing = cli.json("status")["operations"]["memory.capture"]

    assert (timing["count"], timing["errorRate"]) == (2, 0.5)
    assert 0 < timing["p50Ms"] <= timing["p95Ms"] <= timing["p99Ms"]
    assert re.search(r"memory.capture +2 .* 50.0%", cli.run("status").stdout)


def test_serve_takes_over_from_a_server_on_demand_and_stops_with_a_stream_open(api_process):
    api = api_process
    api.configure().program.run("remember", "Starts a server, which does not listen")
    token = api.start().token()

    with api.client.stream("GET", "/v1/events", headers={"Authorization": f"Bearer {token}"}):
        api.program.run("stop")
        assert api.process.wait() == 0


def test_a_port_in_use_is_named(api_process):
    api = api_process
    with socket.create_server(("127.0.0.1", api.port)):
        assert (
            f"Cannot listen on 127.0.0.1:{api.port}"
            in api.configure().program.run("serve", code=1).stderr
        )


def test_another_address_without_tls_warns(api):
    api.configure('host = "0.0.0.0"').start()

    assert "without TLS" in api.program.log


def test_tls(api_process):
    api = api_process
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM

    api.configure('tls_cert = "cert.pem"\ntls_key = "key.pem"')
    assert "cannot use tls_cert" in api.program.run("serve", code=1).stderr

    cert = api.program.home / "cert.pem"
    cert.write_bytes(
        builder.add_extension(address, False).sign(key, hashes.SHA256()).public_bytes(pem)
    )
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    cert.with_name("key.pem").write_bytes(private)

    trusted = ssl.create_default_context(cafile=cert)
    with httpx2.Client(
        base_url=f"https://127.0.0.1:{api.port}", verify=trusted, trust_env=False
    ) as api.client:
        assert api.start().call(api.token(), "memory.stats")["totalMemories"] == 0
