"""Changing the vectors, the embedder or the database loses nothing."""

import json
import os
import pty
import subprocess

import apsw
import pytest

import bethink
from bethink import ConflictError, Storage, VectorIndex
from tests.helpers.hits import capture_all, contents
from tests.helpers.processes import BETHINK, free_port

FACT = "Prices are integer cents"
NOTES = [FACT, *(f"Build number {number} passed on the first try" for number in range(199))]

GUESTBOOK = """
from bethink import Migration, hookimpl

@hookimpl
def bethink_migrations():
    yield Migration("create", '''
        CREATE TABLE Guests (name TEXT PRIMARY KEY, height REAL, photo BLOB);
        CREATE TABLE visits (guest TEXT REFERENCES guests (name), at INTEGER);
        INSERT INTO guests VALUES ('seeded', 1.5, NULL);
    ''')
    yield Migration("visit", "INSERT INTO visits VALUES ('seeded', 9000000000)")
"""


def fill(program):
    program.call("memory.captureBatch", items=[{"eventType": "note", "content": n} for n in NOTES])


def found_by_meaning(program):
    found = program.json("recall", "money")
    return found["items"][0]["content"] == FACT and not found["warnings"]


def exported(program):
    return program.run("export", "-").stdout.splitlines()[1:]


@pytest.mark.sqlite
def test_a_change_of_vectors_refills_the_index_without_embedding(start, endpoint):
    with start(endpoint.config()) as store:
        forgotten = capture_all(store, NOTES)[1]
        store.settle()

    for vectors in ("chroma", "sqlite-vec"):
        endpoint.requests.clear()

        with start(f'vectors = "{vectors}"\n{endpoint.config()}') as store:
            during = store.search("cents")
            assert (contents(during.items), len(during.warnings)) == ([FACT], 1)

            if vectors == "chroma":
                store.forget(forgotten)
            store.settle()

            assert store.recall("money")[0].content == FACT
            assert len(store.host.use(VectorIndex).ids(0, 999)) == 199
            assert not any("Build" in json.dumps(seen.body) for seen in endpoint.requests)


@pytest.mark.sqlite
def test_a_process_with_the_old_vectors_does_not_take_the_store_back(start):
    old = start()
    old.remember(FACT)
    old.settle()

    new = start('vectors = "chroma"')
    new.settle()

    assert "switched this store's vectors to chroma" in old.search("cents").warnings[0]
    assert (new.stats().pending_embeddings, new.search("money").warnings) == (0, [])


def test_keywords_answer_while_a_narrower_model_takes_over(start, endpoint):
    with start() as store:
        capture_all(store, NOTES)
        store.settle()

    endpoint.transform = lambda vector: vector[:200]
    store = start(endpoint.config())
    during = store.search("cents")

    assert contents(during.items) == [FACT]
    assert "not embedded yet" in during.warnings[0]

    store.settle()
    assert store.recall("money")[0].content == FACT


def test_what_is_stored_without_an_embedder_is_embedded_later(start):
    with start() as store:
        edited = store.remember("Cats purr").id
        store.settle()

    with start('embedder = "none"') as store:
        store.update(edited, content="Dogs bark")
        store.remember(FACT)
        assert (store.recall("money"), store.stats().pending_embeddings) == ([], 0)

    store = start()
    assert [store.recall(q)[0].content for q in ("money", "puppy")] == [FACT, "Dogs bark"]


@pytest.mark.parametrize("shared", ["true", "false"])
def test_reindex_waits_for_the_new_embedder(program, endpoint, shared):
    program.configure(f"shared = {shared}")
    fill(program)
    program.run("reindex")

    program.configure(f"shared = {shared}\n{endpoint.config()}")
    done = program.run("reindex")

    assert (done.stdout, done.stderr) == ("", "The indexes are up to date (memories: 200)\n")
    assert set(NOTES) <= {text for seen in endpoint.requests for text in seen.body["input"]}
    assert program.json("status")["pendingEmbeddings"] == 0
    assert found_by_meaning(program)


def test_reindex_embeds_again_only_when_asked_and_able(program, endpoint):
    def embedded_by(*arguments):
        endpoint.requests.clear()
        program.run("reindex", *arguments)
        return sum(FACT in seen.body["input"] for seen in endpoint.requests)

    program.configure(endpoint.config())
    fill(program)
    program.run("reindex")
    assert (embedded_by(), embedded_by("--embed")) == (0, 1)

    program.configure(endpoint.config(url=f"http://127.0.0.1:{free_port()}", retries=0))
    assert "check that it runs" in program.run("reindex", "--embed", code=1).stderr

    program.configure(endpoint.config())
    assert embedded_by() == 0


def test_reindex_shows_a_progress_bar_on_a_terminal(program):
    fill(program)
    ours, theirs = pty.openpty()
    environment = {**program.environment, "TERM": "xterm"}
    shown = b""

    with subprocess.Popen([BETHINK, "reindex", "--embed"], env=environment, stderr=theirs):
        os.close(theirs)
        while b"up to date" not in shown:
            shown += os.read(ours, 4096)

    os.close(ours)
    assert b"Indexing" in shown
    assert b"%" in shown


@pytest.mark.servers
class TestMove:
    @pytest.fixture
    def program(self, new_program, postgres_settings, tmp_path):
        """On SQLite, with a bit of everything, and a plugin that has since been switched off."""
        program = new_program(tmp_path / "home", tmp_path / "project", postgres_settings)
        program.install_plugin("guestbook", GUESTBOOK)
        program.configure('enable = ["guestbook"]')
        fill(program)

        def capture(content, **more):
            return program.call("memory.capture", eventType="note", content=content, **more)["id"]

        first = capture("nul \0 é 🙂 " * 300, key="k", tags=["t"], metadata={"n": 2**60})
        capture("Second text", key="k", value={"a": [1.5, None]})
        program.call("memory.link", **{"from": first, "to": capture("Mine", private=True)})
        program.call("memory.forget", id=capture("Gone", scope="global"))

        program.configure("# my comment")
        return program

    def test_there_and_back_again(self, program, tmp_path):
        before = exported(program)

        tables = {row["table"]: row["rows"] for row in program.json("move", "postgres")["items"]}

        assert (tables["memories"], tables["guests"], tables["visits"]) == (202, 1, 1)
        assert program.json("status")["backends"]["vectors"] == "pgvector"
        assert "# my comment" in (program.home / "config.toml").read_text()
        assert exported(program) == before
        assert found_by_meaning(program)

        program.run("remember", "Written on PostgreSQL")
        before = exported(program)
        assert "--replace" in program.run("move", "sqlite", code=1).stderr
        program.run("move", "sqlite", "--replace")

        assert program.json("status")["backends"]["storage"] == "sqlite"
        assert exported(program) == before
        assert found_by_meaning(program)
        assert "Written on" in program.run("recall", "postgresql").stdout

        database = apsw.Connection(str(program.home / "bethink.db"))
        assert database.execute("SELECT * FROM visits").fetchall() == [("seeded", 9000000000)]

    def test_after_the_config_was_switched_by_hand(self, program):
        before = exported(program)
        program.configure('storage = "postgres"')
        assert program.call("memory.stats")["totalMemories"] == 0

        assert "--from" in program.run("move", "postgres", code=1).stderr
        program.run("move", "postgres", "--from", "sqlite")

        assert exported(program) == before

    def test_an_empty_source_replaces_nothing(self, program):
        before = exported(program)
        refused = program.run("move", "sqlite", "--from", "postgres", "--replace", code=1)

        assert "The source holds no store" in refused.stderr
        assert exported(program) == before

    def test_the_old_database_takes_no_write_until_the_move_is_undone(self, program):
        with bethink.open(home=program.home, cwd=program.project) as left_behind:
            program.run("move", "postgres")
            with pytest.raises(ConflictError, match="has moved to postgres"):
                left_behind.remember("Would be lost")

        program.run("move", "sqlite", "--undo")
        program.run("remember", "Back again")

        assert program.json("status")["backends"]["storage"] == "sqlite"
        assert program.call("memory.stats")["totalMemories"] == 203
        assert "No store was moved" in program.run("move", "sqlite", "--undo", code=1).stderr

    def test_a_connected_client_carries_on_in_the_new_database(self, program):
        agent = program.raw_mcp().initialize()
        program.run("move", "postgres")

        agent.tool("capture-memory", eventType="note", content="After the move")

        assert program.call("memory.stats")["totalMemories"] == 203

    @pytest.mark.parametrize(
        ("value", "message"),
        [("'tall'", "table visits failed"), ("2.5", "table visits has another checksum")],
    )
    def test_a_row_that_cannot_arrive_whole_stops_everything(self, program, start, value, message):
        program.run("stop")
        database = apsw.Connection(str(program.home / "bethink.db"))
        database.execute(f"INSERT INTO visits VALUES ('seeded', {value})")
        database.close()

        assert message in program.run("move", "postgres", code=1).stderr

        assert program.json("status")["backends"]["storage"] == "sqlite"
        assert found_by_meaning(program)
        program.run("stop")
        target = start().host.use(Storage)
        assert target.query("SELECT count(*) FROM memories") == [(0,)]
        assert "guests" not in target.tables()
