"""Real clients and servers, started, stopped and killed."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import apsw
import pytest

from bethink.home import Home
from bethink_support.server import link
from tests.helpers.processes import is_running
from tests.helpers.waiting import HANG_SECONDS, eventually


def servers_started(program):
    return [int(pid) for pid in re.findall(r'"pid": (\d+), .*"Bethink \S+ is serving', program.log)]


@pytest.mark.parametrize("shared", [True, False])
def test_ten_clients_start_together_and_each_sees_all_hundred_memories(program, shared):
    program.configure(f"shared = {str(shared).lower()}")
    clients = [program.raw_mcp() for _ in range(10)]
    all_written = threading.Barrier(10, timeout=3 * HANG_SECONDS)
    expected = {f"Client {c} wrote fact {n}" for c in range(10) for n in range(10)}

    def work(number):
        client = clients[number].initialize()
        for n in range(10):
            client.tool(
                "capture-memory", eventType="note", content=f"Client {number} wrote fact {n}"
            )

        all_written.wait()
        hits = json.loads(client.tool("retrieve-memories", query="fact", limit=1000))
        return sorted(hit["content"] for hit in hits)

    with ThreadPoolExecutor(10) as pool:
        assert list(pool.map(work, range(10))) == [sorted(expected)] * 10

    eventually(lambda: program.json("status")["pendingEmbeddings"] == 0)
    assert len(servers_started(program)) == int(shared)
    assert len(program.call("project.list")["items"]) == 1
    assert not any(program.call("index.repair").values())
    assert "ERROR" not in program.log


def test_after_kill_9_every_acknowledged_write_is_there_once(program):
    client = program.raw_mcp().initialize()
    acknowledged = []

    def write_on():
        while len(servers_started(program)) < 4 or len(acknowledged) % 50:
            reply = client.tool(
                "capture-memory", eventType="note", content=f"Fact {len(acknowledged)}"
            )
            acknowledged.append(reply.removeprefix("Memory captured: "))

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write_on)
        for _ in range(3):
            target = len(acknowledged) + 20
            eventually(lambda: len(acknowledged) > target or writing.done())  # noqa: B023
            os.kill(program.server_pid(), signal.SIGKILL)
        writing.result()

    exported = map(json.loads, program.run("export", "-").stdout.splitlines())
    assert [line["data"]["id"] for line in exported if line["type"] == "memory"] == acknowledged

    program.run("stop")
    database = apsw.Connection(str(program.home / "bethink.db"))
    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_sdk_client_carries_on_after_the_server_is_killed(program, mode):
    async with program.mcp(mode=mode) as client:
        await client.call_tool("capture-memory", {"eventType": "note", "content": "Before"})
        os.kill(program.server_pid(), signal.SIGKILL)
        result = await client.call_tool("retrieve-memories", {"query": "before"})

    assert json.loads(result.content[0].text)[0]["content"] == "Before"


def test_killed_clients_leave_one_server_which_exits_when_idle(program):
    program.configure("[plugins.server]\nidle_seconds = 1")
    anchor = program.raw_mcp().initialize()

    for number in range(20):
        client = program.raw_mcp()
        if number % 2:
            client.initialize()
        client.process.kill()

    [server] = servers_started(program)
    assert is_running(server)

    anchor.process.stdin.close()
    assert anchor.process.wait(HANG_SECONDS) == 0
    eventually(lambda: not is_running(server))
    assert "Shutting down: idle" in program.log
    assert "ERROR" not in program.log


def test_requests_sent_before_stdin_closes_are_answered(program):
    client = program.raw_mcp().initialize()
    client.send(
        "tools/call", {"name": "capture-memory", "arguments": {"eventType": "a", "content": "b"}}
    )
    client.process.stdin.close()

    assert client.receive()["result"]["content"][0]["text"].startswith("Memory captured")
    assert client.process.wait(HANG_SECONDS) == 0


NOISY = """
import os
from bethink import hookimpl

os.write(1, b"noise on import\\n")

@hookimpl
def bethink_event():
    print("noise from Python", flush=True)
    os.write(1, b"noise from a native library")
"""


@pytest.mark.parametrize("shared", ["true", "false"])
def test_a_plugin_that_writes_to_descriptor_1_cannot_break_the_stream(program, shared):
    program.install_plugin("noisy", NOISY)
    program.configure(f'shared = {shared}\nenable = ["noisy"]')
    client = program.raw_mcp().initialize()

    client.tool("capture-memory", eventType="note", content="Quiet")

    assert json.loads(client.tool("retrieve-memories", query="quiet"))[0]["content"] == "Quiet"
    assert bool(program.server_pid()) == (shared == "true")


def test_sigterm_is_logged_and_closes_the_store(program):
    server = program.spawn("serve")
    eventually(program.server_pid)
    id = program.run("remember", "Kept").stdout.strip()
    program.run("show", id)
    assert "already runs" in program.run("serve", code=1).stderr

    server.terminate()

    assert server.wait(HANG_SECONDS) == 0
    assert "Shutting down: received SIGTERM" in program.log
    assert program.log.endswith('"Shutdown complete; the store is closed"}\n')
    assert not (program.home / "bethink.db-wal").exists()
    assert program.json("show", id)["accessCount"] == 1


def test_a_log_over_five_megabytes_is_rotated_under_a_running_server(program):
    server = program.spawn("serve")
    eventually(lambda: program.server_pid() and "is serving" in program.log)
    log = program.home / "logs" / "bethink.log"
    with log.open("a") as file:
        file.write("{}\n" * 1_700_000)

    server.terminate()

    assert server.wait(HANG_SECONDS) == 0
    assert "is serving" in log.with_name("bethink.log.1").read_text()
    assert "is serving" not in program.log
    assert "Shutting down: received SIGTERM" in program.log
    assert log.stat().st_mode & 0o077 == 0


def test_an_edited_config_replaces_the_server_under_a_connected_client(program):
    client = program.raw_mcp().initialize()
    first = program.server_pid()

    program.configure("[plugins.memory]\nchunk_tokens = 99")

    assert program.call("system.config")["plugins"]["memory"]["chunk_tokens"] == 99
    assert program.server_pid() not in (None, first)
    assert client.tool("retrieve-memories", query="anything") == "[]"


@pytest.mark.sqlite
def test_another_config_file_runs_beside_the_server(program, tmp_path):
    program.run("remember", "Shared by both")
    server = program.server_pid()
    other = tmp_path / "other.toml"
    other.write_text("[plugins.memory]\nchunk_tokens = 99")

    shown = program.json("--config", other, "call", "system.config")

    assert shown["plugins"]["memory"]["chunk_tokens"] == 99
    assert "Shared by both" in program.run("recall", "shared", "--config", other).stdout
    assert program.server_pid() == server


@pytest.mark.parametrize(("version", "stays"), [("0.0.1", True), ("999.0.0", False)])
def test_only_a_newer_version_replaces_the_server(program, monkeypatch, version, stays):
    program.run("remember", "Hello")
    server = program.server_pid()
    monkeypatch.setattr(link, "VERSION", version)

    if found := link.connect(Home.find(), "calls", start=False):
        found.socket.close()

    assert program.server_pid() == (server if stays else None)


@pytest.mark.parametrize("name", ["h", "a home with a space, an é, " + "and a long name " * 8])
def test_any_home_gets_an_owner_only_socket(short_folder, new_program, name):
    program = new_program(short_folder / name, short_folder)
    program.run("remember", "Hello")

    assert program.server_pid()
    assert Home.find(path=program.home).socket_path().stat().st_mode & 0o77 == 0


def test_the_server_exits_when_its_home_is_deleted(program):
    program.run("remember", "Hello")
    server = program.server_pid()
    eventually(lambda: program.json("status")["pendingEmbeddings"] == 0)

    # At one stroke, or the server could add a file while the folder is being emptied.
    shutil.rmtree(program.home.rename(program.home.with_name("deleted")))

    eventually(lambda: not is_running(server))
    assert not program.home.exists()


def test_where_sockets_are_forbidden_the_client_does_the_work(program, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "def forbid(event, arguments):\n"
        "    if event in ('socket.connect', 'socket.bind'):\n"
        "        raise PermissionError(1, 'Operation not permitted')\n"
        "sys.addaudithook(forbid)\n"
    )
    program.extra_environment["PYTHONPATH"] = str(tmp_path)

    program.raw_mcp().initialize().tool("capture-memory", eventType="note", content="Cats purr")

    assert "Cats purr" in program.run("recall", "kitten").stdout
    assert servers_started(program) == []


def test_a_stranger_on_the_socket_does_not_stop_the_server(program):
    program.run("remember", "Hello")

    with socket.socket(socket.AF_UNIX) as stranger:
        stranger.connect(str(Home.find().socket_path()))
        stranger.sendall(b"GET / HTTP/1.1\n")
        assert stranger.recv(100) == b""

    assert program.call("memory.stats")["totalMemories"] == 1
    assert len(servers_started(program)) == 1


@pytest.mark.sqlite
def test_a_lost_index_row_is_repaired_at_the_next_start(program):
    notes = [{"eventType": "note", "content": f"Note number {n}"} for n in range(100)]
    program.call("memory.captureBatch", items=notes)
    eventually(lambda: program.json("status")["pendingEmbeddings"] == 0)
    program.run("stop")

    database = apsw.Connection(str(program.home / "bethink.db"))
    database.execute("DELETE FROM index_vec WHERE id = 7; DELETE FROM index_fts WHERE rowid = 9")
    program.call("memory.stats")

    counts = "SELECT (SELECT count(*) FROM index_vec), (SELECT count(*) FROM index_fts)"
    eventually(lambda: database.execute(counts).fetchall() == [(100, 100)])
    assert "keywords=1, passages=0, vectors=1" in program.log


@pytest.mark.sqlite
@pytest.mark.stress
def test_resident_memory_levels_off_over_fifty_thousand_memories(program):
    # After a minute, the policies' scans would also fill the readers' page caches.
    program.configure("disable = ['maintenance']\n[plugins.onnx]\nmodel = './absent'")

    def megabytes_after(batches):
        for batch in batches:
            items = [
                {
                    "eventType": "event",
                    "content": f"Ran job{batch}x{n} on host {n}",
                    "origin": "hook",
                }
                for n in range(1000)
            ]
            program.run("call", "memory.captureBatch", "-", input=json.dumps({"items": items}))

        resident = subprocess.check_output(["ps", "-o", "rss=", "-p", str(program.server_pid())])
        return int(resident) / 1024

    midway, at_the_end = megabytes_after(range(25)), megabytes_after(range(25, 50))

    # SQLite's page cache, which is capped, may still be filling with the file.
    stored = (program.home / "bethink.db").stat().st_size / 2**20
    assert at_the_end - midway < stored / 2 + 10


def test_a_client_with_other_values_for_the_configs_variables_does_not_use_the_server(program):
    program.configure('user = "${WHO}"')

    def user(**variables):
        program.extra_environment = variables
        return program.call("system.status")["user"]

    assert [user(WHO="first"), user(WHO="second"), user()] == ["first", "second", "first"]
