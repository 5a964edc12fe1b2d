import itertools
import stat
from contextlib import closing
from types import SimpleNamespace

import apsw
import pytest

from bethink import Migration, Storage, StorageError
from bethink_plugins.memory.search import searcher
from bethink_plugins.storage.sqlite.connection import connect
from bethink_plugins.storage.sqlite.segment_merger import SegmentMerger
from bethink_plugins.storage.sqlite.storage import SqliteStorage
from tests.helpers.hits import contents

NOTES = {"pad": [Migration("create", "CREATE TABLE notes (text TEXT)")]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store.db"


def test_every_connection_has_the_promised_settings(path):
    storage = SqliteStorage(path, NOTES)
    names = ["journal_mode", "synchronous", "busy_timeout", "cache_size", "temp_store"]

    for run in (storage.query, storage.execute):
        assert [run(f"PRAGMA {name}")[0][0] for name in names] == ["wal", 2, 5000, -16000, 2]

    storage.close()


def test_a_statement_is_compiled_once_whatever_its_parameters(path):
    path.touch()

    with closing(connect(path, bool)) as connection:
        connection.execute("CREATE TABLE notes (number INTEGER PRIMARY KEY)")
        compiled = []  # the authoriser is only asked while compiling
        connection.authorizer = lambda action, *_: compiled.append(action) or apsw.SQLITE_OK

        for number in range(3):
            connection.execute(
                "SELECT number FROM notes WHERE number > ? LIMIT ?", [number, number]
            ).fetchall()

    assert compiled.count(apsw.SQLITE_SELECT) == 1


def test_closing_empties_the_log_while_another_process_has_it_open(path):
    storage, other = SqliteStorage(path, NOTES), SqliteStorage(path, NOTES)
    storage.execute("INSERT INTO notes VALUES ('kept')")
    wal = path.with_name("store.db-wal")
    assert wal.stat().st_size > 0

    storage.close()

    assert wal.stat().st_size == 0
    assert other.query("SELECT text FROM notes") == [("kept",)]
    other.close()


def test_everything_in_the_home_is_for_its_owner_alone(open_bethink):
    store = open_bethink()
    store.remember("Something")
    home = store.host.home
    made = [home.path, *(path for path in home.path.rglob("*") if path != home.config_file)]

    assert home.path / "bethink.db-wal" in made
    assert [path for path in made if stat.S_IMODE(path.stat().st_mode) & 0o77] == []


@pytest.mark.parametrize(
    "change", ["PRAGMA user_version = 99", "INSERT INTO migrations VALUES ('pad', 'later', 9, '')"]
)
@pytest.mark.parametrize("killed", [False, True])
def test_a_newer_store_is_refused_untouched(path, change, killed):
    SqliteStorage(path, NOTES).close()
    newer = apsw.Connection(str(path))
    newer.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(killed))
    newer.execute(change)
    newer.close()

    def data_files():
        return {f.name: f.read_bytes() for f in path.parent.iterdir() if "shm" not in f.name}

    before = data_files()
    with pytest.raises(StorageError, match="newer version"):
        SqliteStorage(path, {**NOTES, "other": [Migration("a", "CREATE TABLE a (a TEXT)")]})

    assert data_files() == before


def test_a_file_that_is_no_database_is_named_and_kept(path):
    path.write_text("my shopping list " * 100)

    with pytest.raises(StorageError, match=r"store\.db: .*not a database"):
        SqliteStorage(path, NOTES)

    assert path.read_text() == "my shopping list " * 100


def test_fts_can_be_switched_off_and_is_built_when_switched_on(open_bethink):
    without_model = "[plugins.onnx]\nmodel = './absent'\n"
    with open_bethink(without_model) as store:
        edited = store.remember("The wombat sleeps").id

    with open_bethink(without_model + "[plugins.sqlite]\nfts = false") as store:
        store.remember("The quokka smiles")
        store.update(edited, content="The numbat sleeps")

        assert store.recall("quokka") == []
        assert not store.host.use(Storage).query(
            "SELECT 1 FROM sqlite_schema WHERE name LIKE '%fts%'"
        )

    store = open_bethink(without_model)
    assert contents(store.recall("quokka")) == ["The quokka smiles"]
    assert contents(store.recall("numbat")) == ["The numbat sleeps"]
    assert store.recall("wombat") == []


@pytest.mark.parametrize(("memories", "warns"), [(1, False), (201, True)])
def test_a_search_with_time_for_one_step_of_a_rebuild_warns_if_more_is_left(
    open_bethink, monkeypatch, memories, warns
):
    without_embedder = 'embedder = "none"\n'
    with open_bethink(without_embedder + "[plugins.sqlite]\nfts = false") as store:
        for number in range(memories):
            store.remember(f"The quokka smiles {number} times")

    seconds = itertools.count(step=0.6 * searcher._REBUILD_SECONDS)
    monkeypatch.setattr(searcher, "time", SimpleNamespace(monotonic=lambda: next(seconds)))
    found = open_bethink(without_embedder).search("quokka")

    assert found.items
    assert any("being rebuilt" in warning for warning in found.warnings) == warns


def test_the_keyword_index_is_merged_once_writes_have_paused(open_bethink):
    store = open_bethink('embedder = "none"')
    storage = store.host.use(Storage)
    merger = SegmentMerger(storage)

    def segments():
        return storage.query("SELECT count(DISTINCT segid) FROM index_fts_idx")[0][0]

    while segments() <= 8:
        store.remember("The wombat sleeps")
    assert not merger.step()

    while merger.step():
        pass

    assert segments() == 1
    assert len(store.recall("wombat", limit=1000)) == store.stats().total_memories
