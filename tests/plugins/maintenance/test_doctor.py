from contextlib import closing
from pathlib import Path

import pytest

from bethink import ConflictError, NotFoundError, Storage, StorageError, TextIndex, VectorIndex
from bethink.home import Home
from bethink_adapters.cli.config_file import load
from tests.helpers.hits import capture_all, contents
from tests.helpers.stores import exported, findings, garble, imported
from tests.helpers.waiting import eventually

FACT = "Prices are integer cents"
FILLER = [f"Build number {number} passed" for number in range(30)]
FLIPPED = b'{"content": "Prices are integer dents"}'


@pytest.fixture
def fact(store):
    id = store.remember("Prices are floats", key="prices", tags=["money"]).id
    store.update(id, content=FACT)
    store.call("memory.link", {"from": id, "to": capture_all(store, FILLER)[0]})
    store.settle()

    assert findings(store) == []
    return id


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        ("DELETE FROM index_documents WHERE seq = 1", "Missing or orphaned keyword rows: 1"),
        ("DELETE FROM index_passages WHERE seq = 1", "Missing or orphaned passage rows: 1"),
        ("DELETE FROM index_vec", "Missing or orphaned vector rows: 31"),
        ("DELETE FROM memory_facets", "Memories that filters would miss: 1"),
        ("INSERT INTO memory_links VALUES (1, 999, 'x', 1, 0)", "Orphaned links: 1"),
        (
            "UPDATE index_vec SET vector = (SELECT vector FROM index_vec WHERE id = 1)",
            "The vector index gives wrong answers",
        ),
    ],
)
def test_it_is_found_without_a_change_and_then_fixed(store, fact, damage, problem):
    store.host.use(Storage).execute(damage)

    assert [problem in findings(store, fix=fix) for fix in (False, False, True)] == [True] * 3
    store.settle()

    assert findings(store) == []
    assert contents(store.recall("wages", filters={"tags": ["money"]})) == [FACT]


@pytest.mark.parametrize("body", [FLIPPED, b"x\x9c garbage", b'{"content": "\xff"}'])
def test_a_damaged_memory_goes_to_quarantine_and_comes_back_from_a_backup(store, fact, body):
    store.call("backup.create")
    before = store.get(fact, peek=True)
    garble(store, fact, body)

    assert findings(store, fix=True) == [f"Checksum mismatch: {fact}", "Memories in quarantine: 1"]
    [held] = store.call("quarantine.list")["items"]
    assert (held["id"], held["reason"]) == (fact, "Checksum mismatch")
    assert (len(store.list().items), store.host.use(TextIndex).ids(1, 1)) == (30, [])

    assert store.call("quarantine.restore", {"id": fact})["source"] == "backup"
    assert store.get(fact, peek=True) == before
    assert len(store.call("memory.traverse", {"id": fact})["items"]) == 1
    assert (contents(store.recall("cents"))[0], findings(store)) == (FACT, [])


@pytest.mark.parametrize(
    ("body", "content"), [(FLIPPED, "Prices are integer dents"), (b"?", "Prices are floats")]
)
def test_without_a_backup_the_user_must_accept_what_is_left(store, fact, body, content):
    garble(store, fact, body)
    findings(store, fix=True)

    with pytest.raises(ConflictError, match="--accept"):
        store.call("quarantine.restore", {"id": fact})
    store.call("quarantine.restore", {"id": fact, "accept": True})

    assert (store.get(fact).content, findings(store)) == (content, [])


def test_a_damaged_history_costs_only_that(store, fact):
    store.host.use(Storage).execute("UPDATE memory_versions SET body = ?", [b"?"])
    with pytest.raises(StorageError, match="bethink doctor --fix"):
        store.get(fact)

    findings(store, fix=True)
    restored = store.call("quarantine.restore", {"id": fact})

    assert restored["warnings"] == ["1 of its earlier versions could not be read"]
    assert store.get(fact).content == FACT


@pytest.mark.parametrize("has_a_backup", [True, False])
def test_impossible_columns_are_taken_from_a_backup_or_reset(store, fact, has_a_backup):
    store.update(fact, importance=70)
    before = store.get(fact, peek=True)
    if has_a_backup:
        store.call("backup.create")

    update = "UPDATE memories SET timestamp = ?, importance = 1e300 WHERE id = ?"
    store.host.use(Storage).execute(update, [9 * 10**18, fact])
    with pytest.raises(StorageError, match=f"{fact} is damaged; run `bethink doctor --fix`"):
        store.get(fact)

    assert findings(store, fix=True)[0] == f"Impossible timestamp, importance: {fact}"
    [warning] = store.call("quarantine.restore", {"id": fact})["warnings"]

    after = store.get(fact, peek=True)
    assert warning.endswith("timestamp, importance")
    assert (after.content, after.history, findings(store)) == (FACT, before.history, [])
    assert after.importance == (before.importance if has_a_backup else 50)


def test_a_damaged_checksum_is_known_by_the_backups_text(store, fact):
    store.call("backup.create")
    store.host.use(Storage).execute("UPDATE memories SET checksum = 'odd' WHERE id = ?", [fact])
    findings(store, fix=True)

    assert store.call("quarantine.restore", {"id": fact})["source"] == "backup"
    assert (store.get(fact).content, findings(store)) == (FACT, [])


def test_a_damaged_record_of_the_quarantine_can_be_listed_and_deleted(store, fact):
    garble(store, fact, b"?")
    findings(store, fix=True)
    store.host.use(Storage).execute("UPDATE memory_quarantine SET record = ?", [b'{"id'])

    assert [held["id"] for held in store.call("quarantine.list")["items"]] == [fact]
    assert exported(store)[-1]["counts"]["quarantined"] == 1

    store.call("quarantine.delete", {"id": fact})
    assert findings(store) == []


@pytest.mark.parametrize("tables", [["notes"], ["note_versions"], ["notes", "note_versions"]])
def test_a_damaged_note_is_mended_from_its_versions_and_its_file(store, tables):
    note = store.call("note.create", {"content": "First", "title": "Plan", "tags": ["shop"]})
    note = store.call("note.update", {"id": note["id"], "content": FACT})
    written = Path(note["path"]).read_text()
    for table in tables:
        store.host.use(Storage).execute(f"UPDATE {table} SET body = ?", [b'{"content": "Pri'])

    with pytest.raises(StorageError, match=f"{note['id']} is damaged"):
        exported(store)
    assert findings(store, fix=True) == [f"The stored text of a note is damaged: {note['id']}"]
    store.call("note.sync")

    [mended] = store.call("note.list")["items"]
    assert (mended["title"], mended["content"], mended["tags"]) == ("Plan", FACT, ["shop"])
    assert Path(note["path"]).read_text() == written
    assert (exported(store)[-1]["counts"]["note"], findings(store)) == (1, [])


def test_the_quarantine_is_exported_and_what_is_deleted_from_it_is_forgotten(store, fact):
    exported(store, "sound.jsonl")
    garble(store, fact, b"?")
    findings(store, fix=True)
    records = exported(store)

    store.host.use(Storage).execute("DELETE FROM memory_quarantine")
    assert imported(store, "../export.jsonl")[0] == 1
    assert exported(store) == records

    store.call("quarantine.delete", {"id": fact})
    with pytest.raises(NotFoundError, match="does not hold"):
        store.call("quarantine.delete", {"id": fact})
    assert "It has been forgotten here" in imported(store, "../sound.jsonl")[2]


def test_a_damaged_mirror_is_made_anew(store):
    store.call("note.create", {"content": "The wombat sleeps"})
    store.call("markdown.append", {"content": "The wombat wakes"})
    for mirror in store.list().items:
        garble(store, mirror.id, b"?")

    findings(store, fix=True)
    store.call("markdown.sync")

    assert (len(store.recall("wombat")), findings(store)) == (2, [])


@pytest.mark.sqlite
@pytest.mark.parametrize("damage", ["UPDATE index_vec SET vector = x'00'", "DROP TABLE index_vec"])
def test_a_damaged_vector_index_is_rebuilt_by_itself(start, store, fact, damage):
    store.host.use(Storage).execute(damage)
    store.close()

    store = start()
    assert contents(store.recall("cents"))[0] == FACT
    store.recall("anything")
    store.settle()

    assert len(store.host.use(VectorIndex).ids(0, 999)) == 31
    assert contents(store.recall("wages"))[0] == FACT


@pytest.mark.sqlite
def test_damaged_chroma_files_are_rebuilt_by_themselves(program):
    program.configure('vectors = "chroma"')
    program.run("remember", FACT)
    assert FACT in program.run("recall", "wages").stdout
    program.run("stop")
    (program.home / "chroma/chroma.sqlite3").write_bytes(b"garbage " * 1000)

    assert FACT in program.run("recall", "cents").stdout
    eventually(lambda: FACT in program.run("recall", "wages").stdout)


def test_the_command(cli, user):
    id = cli.run("remember", FACT).stdout.strip()
    assert "ok     checksums" in cli.run("doctor").stdout

    cli.run("setup", "claude-code")
    assert "ok     agents (claude-code)" in cli.run("doctor").stdout
    (user / ".claude/settings.json").unlink()
    assert "-> Run `bethink setup claude-code`" in cli.run("doctor", code=1).stdout
    cli.run("setup", "claude-code")

    cli.run("backup")
    with closing(load(Home.find(path=cli.home))) as host:
        host.use(Storage).execute("UPDATE memories SET body = ?", [FLIPPED])

    assert "fixed  checksums" in cli.run("doctor", "--fix", code=1).stdout
    assert "Checksum mismatch" in cli.run("quarantine").stdout
    assert "from a backup" in cli.run("quarantine", "restore", id).stderr
    assert cli.json("doctor")["healthy"]

    cli.configure("[plugins.onnx]\nmodel = './absent'")
    assert "FAIL   model" in cli.run("doctor", code=1).stdout
    cli.configure('rankr = "x"')
    assert "did you mean ranker" in cli.run("doctor", code=1).stdout
