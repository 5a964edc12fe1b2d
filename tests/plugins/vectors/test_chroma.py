import os
import shutil
import signal

import numpy as np
import pytest

from bethink import VectorIndex
from tests.helpers.chroma import ChromaServer
from tests.helpers.hits import contents
from tests.helpers.processes import free_port
from tests.helpers.waiting import eventually

EMBEDDED = 'vectors = "chroma"\n'
FACT = "Prices are integer cents"


def chroma_client(store):
    with store.host.use(VectorIndex)._client.connected() as client:
        return client


@pytest.mark.sqlite
def test_a_second_process_is_told_so_and_its_writes_arrive(program):
    program.configure(EMBEDDED + "shared = false")
    owner = program.raw_mcp().initialize()
    owner.tool("capture-memory", eventType="note", content="Cats purr")
    assert "Cats purr" in owner.tool("retrieve-memories", query="kitten")

    program.run("remember", FACT)
    second = program.run("recall", "cents")

    assert FACT in second.stdout
    assert f"Chroma is open in another process (pid {owner.process.pid})" in second.stderr
    assert eventually(lambda: FACT in owner.tool("retrieve-memories", query="money", limit=1))

    owner.process.kill()
    owner.process.wait()
    alone = program.run("recall", "money", "--limit", "1")
    assert (FACT in alone.stdout, alone.stderr) == (True, "")


def test_no_variable_or_project_file_turns_telemetry_on(open_bethink, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ANONYMIZED_TELEMETRY", "true")
    (tmp_path / ".env").write_text("CHROMA_OTEL_SERVICE_NAME=from-the-project")

    settings = chroma_client(open_bethink(EMBEDDED)).get_settings()

    assert settings.anonymized_telemetry is False
    assert settings.chroma_otel_service_name != "from-the-project"
    assert not settings.chroma_otel_collection_endpoint


def test_more_than_chromas_largest_batch_can_be_written(open_bethink):
    store = open_bethink(EMBEDDED)
    index = store.host.use(VectorIndex)
    count = chroma_client(store).get_max_batch_size() + 1
    vectors = np.random.default_rng(0).normal(size=(count, 8)).astype(np.float32)

    index.reset("first", 8)
    index.add(range(count), [1] * count, vectors / np.linalg.norm(vectors, axis=1)[:, None])
    assert len(index.ids(0, count)) == count

    index.remove(range(count))
    assert index.ids(0, count) == []


@pytest.mark.sqlite
def test_a_deleted_folder_is_rebuilt(start):
    with start(EMBEDDED) as store:
        store.remember(FACT)
        store.settle()

    shutil.rmtree(store.host.home.path / "chroma")
    found = start(EMBEDDED).search("money")

    assert (contents(found.items), found.warnings) == ([FACT], [])


def test_an_unreachable_server_gets_one_sentence_without_its_password(start):
    url = f"http://me:hunter2@127.0.0.1:{free_port()}"
    store = start(f'{EMBEDDED}plugins.chroma.url = "{url}"')
    store.remember(FACT)

    found = store.search("cents")

    assert contents(found.items) == [FACT]
    assert "check that it runs and that plugins.chroma.url is right" in found.warnings[0]
    assert "hunter2" not in found.warnings[0]


@pytest.mark.servers
class TestServer:
    @pytest.fixture
    def server(self, tmp_path):
        with ChromaServer(tmp_path / "server") as server:
            yield server

    def test_search_outlives_its_restart_and_the_loss_of_its_data(self, start, server, tmp_path):
        store = start(server.config)
        store.remember(FACT)
        store.settle()

        server.stop()
        store.remember("Cats purr")
        assert "Cannot use the Chroma server" in store.search("cats").warnings[0]

        shutil.rmtree(tmp_path / "server")
        server.start()

        assert "being rebuilt" in store.search("cats").warnings[0]
        assert store.recall("money")[0].content == FACT
        assert len(store.host.use(VectorIndex).ids(0, 9)) == 2

    @pytest.mark.parametrize("connected", [False, True])
    def test_one_that_hangs_times_out(self, start, server, connected):
        store = start(server.config + "plugins.chroma.timeout_seconds = 3")
        store.remember(FACT)
        if connected:
            store.settle()

        os.kill(server.process.pid, signal.SIGSTOP)

        assert "timed out" in store.search("cents").warnings[0]

    @pytest.mark.usefixtures("proxied")
    def test_two_stores_can_share_it(self, open_bethink, start, server):
        stores = [start(server.config), open_bethink(server.config)]

        for store, text in zip(stores, [FACT, "Cats purr"], strict=True):
            store.remember(text)
            store.settle()

        assert [contents(store.recall("money")) for store in stores] == [[FACT], ["Cats purr"]]
        assert len(chroma_client(stores[0]).list_collections()) == 2
