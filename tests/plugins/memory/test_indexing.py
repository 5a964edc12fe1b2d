import json
from types import SimpleNamespace

import pytest

from bethink import Embedder, Service, Storage, TextIndex, UnavailableError, VectorIndex, hookimpl
from bethink_plugins.memory.indexing import indexer, vectors
from bethink_plugins.memory.indexing.jobs import JobQueue
from tests.helpers.hits import capture_all, contents, ids

FILLER = [f"Build number {number} passed on the first try" for number in range(99)]
FACT = "The wombat guards the treasure"


@pytest.mark.parametrize(
    ("lose", "repaired"),
    [
        (lambda host: host.use(TextIndex).remove([100]), "keywords"),
        (lambda host: delete(host, "index_documents"), "keywords"),
        (lambda host: host.use(VectorIndex).remove([passage_of_fact(host)]), "vectors"),
        (lambda host: delete(host, "index_passages"), "passages"),
    ],
)
def test_one_lost_row_in_a_hundred_is_found_and_repaired(store, lose, repaired):
    capture_all(store, [*FILLER, FACT])
    store.settle()
    assert not any(store.call("index.repair").values())
    before = store.recall("wombat", explain=True)[0]

    lose(store.host)
    assert store.call("index.repair")[repaired] == 1
    store.settle()

    assert not any(store.call("index.repair").values())
    assert store.recall("wombat")[0].score == pytest.approx(before.score, abs=0.05)
    assert len(store.host.use(VectorIndex).ids(0, 999)) == 100
    assert len(store.host.use(TextIndex).ids(0, 999)) == 100


def test_the_background_repair_takes_a_range_a_step_and_then_begins_anew(store, monkeypatch):
    monkeypatch.setattr("bethink_plugins.memory.indexing.repair._RANGE", 40)
    capture_all(store, [*FILLER, FACT])
    store.settle()
    [task] = [task for task in store.host.collect("bethink_tasks") if task.name == "memory.repair"]

    for _ in range(2):
        store.host.use(TextIndex).remove([100])
        assert [task.run() for _ in range(4)] == [True, True, True, False]
        assert store.call("system.status")["pendingKeywords"] == 1
        store.settle()


def test_a_rebuild_that_begins_during_a_delivery_loses_no_vector(store):
    # More than a search would deliver by itself.
    capture_all(store, ["Prices are integer cents", *FILLER, *(f"{text}!" for text in FILLER)])
    store.settle()
    store.call("index.rebuild")
    index = store.host.use(VectorIndex)

    def rebuild_meanwhile(*batch):
        del index.add
        index.add(*batch)
        store.call("index.rebuild")

    index.add = rebuild_meanwhile
    store.settle()

    assert contents(store.recall("money"))[:1] == ["Prices are integer cents"]


def delete(host, table):
    host.use(Storage).execute(f"DELETE FROM {table} WHERE seq = 100")


def passage_of_fact(host):
    return host.use(Storage).query("SELECT id FROM index_passages WHERE seq = 100")[0][0]


def test_a_swapped_model_of_the_same_width_is_noticed_and_never_mixed(start, model_folder):
    config = f"[plugins.onnx]\nmodel = '{model_folder}'"
    old = start(config)
    capture_all(old, ["Prices are integer cents", FACT])
    old.settle()
    old_vectors = set(old.host.use(VectorIndex).ids(0, 99))

    # Under the same name and path, a model that reads two words as each other.
    tokenizer = json.loads((model_folder / "tokenizer.json").read_text())
    words = tokenizer["model"]["vocab"]
    words["treasure"], words["salary"] = words["salary"], words["treasure"]
    (model_folder / "tokenizer.json").write_text(json.dumps(tokenizer))

    new = start(config)
    new.run_task("memory.model")
    assert new.stats().pending_embeddings == 2

    new.settle()
    assert old_vectors.isdisjoint(new.host.use(VectorIndex).ids(0, 99))
    assert new.recall("wages")[0].content == FACT

    from_old = old.search("cents")
    assert contents(from_old.items) == ["Prices are integer cents"]
    assert "switched this store to a different model" in from_old.warnings[0]


class Unreliable:
    """The real model, behind a connection that can drop and that cannot take one word."""

    def __init__(self, embedder):
        self._embedder = embedder
        self.away = False

    def __getattr__(self, name):
        return getattr(self._embedder.model(), name)

    @hookimpl
    def bethink_services(self):
        yield Service(Embedder, lambda: self)

    def status(self):
        return self._embedder.status()

    def model(self):
        if self.away:
            raise UnavailableError("The model has gone away")
        return self

    def embed(self, texts):
        if any("poison" in text for text in texts):
            raise ValueError("cannot embed this")
        return self._embedder.model().embed(texts)


@pytest.fixture
def unreliable(embedder):
    return Unreliable(embedder)


def test_without_the_embedder_saving_and_keywords_work(start, unreliable):
    store = start(plugins={"onnx": unreliable})
    store.remember(FACT)
    store.settle()

    unreliable.away = True
    id = store.remember("Prices are integer cents").id
    found = store.search("cents")
    assert ids(found.items) == [id]
    assert found.warnings == ["Searched by keyword only. The model has gone away"]
    assert store.stats().pending_embeddings == 1

    unreliable.away = False
    assert store.recall("money")[0].id == id
    assert store.stats().pending_embeddings == 0


def test_the_keyword_index_follows_each_change_at_once(start, unreliable):
    unreliable.away = True
    store = start(plugins={"onnx": unreliable})

    id = store.remember("wombat").id
    assert ids(store.recall("wombat")) == [id]

    store.update(id, content="quokka")
    assert (store.recall("wombat"), ids(store.recall("quokka"))) == ([], [id])

    store.forget(id)
    assert store.recall("quokka") == []


def test_a_text_that_cannot_be_embedded_holds_up_no_other(start, unreliable):
    store = start(plugins={"onnx": unreliable})
    capture_all(store, ["Prices are integer cents", "poison", FACT])

    assert store.recall("money")[0].content == "Prices are integer cents"
    assert store.stats().pending_embeddings == 1
    assert store.call("system.status")["failedEmbeddings"] == 1
    assert store.recall("poison")[0].content == "poison"


def test_a_memory_changed_while_it_is_embedded_gets_the_new_vector(start, unreliable):
    store = start(plugins={"onnx": unreliable})
    store.remember(FACT)
    store.settle()
    id = store.remember("Cats purr").id

    def edit_meanwhile(texts):
        del unreliable.embed
        store.update(id, content="Prices are integer cents")
        return unreliable.embed(texts)

    unreliable.embed = edit_meanwhile
    store.settle()

    assert store.recall("money")[0].id == id
    assert len(store.host.use(VectorIndex).ids(0, 99)) == 2


def test_the_jobs_of_a_killed_process_are_taken_over(store, fake_clock):
    store.settle()
    store.remember(FACT)
    lease = int(fake_clock.now().timestamp() + 5) * 10**6
    store.host.use(Storage).execute("UPDATE index_jobs SET claimed_until = ?", [lease])

    store.settle()
    assert store.stats().pending_embeddings == 1

    fake_clock.advance(seconds=6)
    store.settle()
    assert store.stats().pending_embeddings == 0


def test_a_run_of_writes_goes_before_embedding_but_not_for_ever(store, monkeypatch):
    jobs, now, pending = JobQueue(store.host.use(Storage), None, "vector"), [100.0], []

    def write_meanwhile(seconds):
        pending.append(jobs.count())
        now[0] += 1
        if len(pending) < 20:
            store.remember(f"Written in second {len(pending)}")

    clock = SimpleNamespace(monotonic=lambda: now[0], sleep=write_meanwhile)
    for module in (indexer, vectors):
        monkeypatch.setattr(module, "time", clock)

    store.remember(FACT)
    store.settle()

    assert pending == list(range(1, 16))
    assert jobs.count() == 0


def test_imported_history_is_embedded_from_its_newest_end(store):
    store.remember("Said just now")
    for year in (2021, 2019, 2020):
        store.remember(f"Of {year}", origin="import", timestamp=f"{year}-01-01T00:00:00Z")

    jobs = JobQueue(store.host.use(Storage), store.host.clock, "vector")

    assert [[job.seq for job in jobs.claim(2)] for _ in range(2)] == [[1, 2], [4, 3]]
