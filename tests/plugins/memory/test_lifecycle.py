import pytest

from bethink import NotFoundError, Storage, StorageError, TextIndex, VectorIndex
from tests.helpers.hits import contents, ids


def test_an_update_changes_only_the_given_fields(store, fake_clock):
    id = store.remember("Cats purr", summary="Cats", tags=["pets"], value=1).id
    fake_clock.advance(hours=1)

    memory = store.update(id, tags=["animals"], summary=None, tier="hot")

    assert (memory.content, memory.value, memory.summary) == ("Cats purr", 1, None)
    assert memory.updated_at == fake_clock.now() > memory.created_at
    assert ids(store.list(filters={"tags": ["animals"], "tiers": ["hot"]}).items) == [id]
    assert store.list(filters={"tags": ["pets"]}).items == []


def test_new_content_is_embedded_anew(store):
    id = store.remember("Cats purr").id
    store.remember("Rain is forecast")
    store.settle()

    store.update(id, content="The invoice is overdue")

    assert store.stats().pending_embeddings == 1
    assert store.recall("unpaid bill")[0].id == id


def test_reads_and_updates_raise_importance_and_hits_do_not(store):
    id = store.remember("Cats purr").id
    store.recall("cats")

    assert [store.get(id).importance for _ in range(3)] == pytest.approx([50, 52.5, 54.875])
    assert store.update(id, tags=["a"]).importance == pytest.approx(0.9 * 57.13125 + 10)
    assert store.update(id, importance=7).importance == 7
    assert store.get(id).access_count == 3


def test_reads_are_written_in_batches_and_at_close(start, fake_clock):
    with start() as store:
        id = store.remember("Cats purr").id
        for _ in range(5):
            store.get(id)
        assert store.host.use(Storage).query("SELECT access_count FROM memories") == [(0,)]

    memory = start().get(id)
    assert (memory.access_count, memory.accessed_at) == (5, fake_clock.now())


def test_a_forgotten_memory_leaves_every_table_and_index(store):
    id = store.remember("The wombat digs", key="k", tags=["zoo"]).id
    store.remember("The wombat digs deep " * 300, key="k")
    kept = store.remember("Kept", private=True).id
    store.call("memory.link", {"from": id, "to": kept})
    store.settle()
    assert len(store.host.use(VectorIndex).ids(0, 100)) > 1

    store.forget(key="k")

    assert store.recall("wombat") == []
    assert list(store.host.use(VectorIndex).ids(0, 100)) == []
    assert list(store.host.use(TextIndex).ids(0, 100)) == []
    for (
        table
    ) in "memory_facets memory_versions memory_links index_documents index_passages".split():
        assert store.host.use(Storage).query(f"SELECT * FROM {table}") == []
    with pytest.raises(NotFoundError):
        store.forget(id)


@pytest.mark.parametrize("origin", ["import", "hook"])
def test_only_a_deliberate_capture_brings_back_what_was_forgotten(store, origin):
    id = store.remember("First text", key="k").id
    store.remember("Second text", key="k")
    store.forget(id)

    for text, key in (("First text", None), ("Second text", None), ("Other text", "k")):
        skipped = store.remember(text, key=key, origin=origin)
        assert (skipped.status, skipped.id) == ("skipped", id)

    assert store.remember("First text", origin=origin, project="another").status == "created"
    assert store.remember("First text").status == "created"
    assert contents(store.list().items) == ["First text"]


def test_a_damaged_memory_is_named_and_can_be_forgotten(store):
    id = store.remember("Soon damaged").id
    store.host.use(Storage).execute("UPDATE memories SET body = ?", [b"garbage"])

    with pytest.raises(StorageError, match=f"{id} is damaged"):
        store.get(id)

    store.forget(id)
    assert store.list().items == []


def test_stats(store, fake_clock):
    assert (store.stats().total_memories, store.stats().oldest_memory) == (0, None)

    oldest = fake_clock.now()
    store.remember("abc")
    fake_clock.advance(days=1)
    store.remember("defg", event_type="fix")
    store.remember("hi", event_type="fix", scope="global")
    store.remember("Not counted", project="another")
    stats = store.stats()

    assert (stats.total_memories, stats.total_size, stats.pending_embeddings) == (3, 9, 3)
    assert stats.memories_by_type == {"fix": 2, "note": 1}
    assert (stats.oldest_memory, stats.newest_memory) == (oldest, fake_clock.now())
