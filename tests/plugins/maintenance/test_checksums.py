"""The doctor finds altered bytes in any stored text."""

import pytest

from bethink import ConflictError, Storage, StorageError
from tests.helpers.agents import ClaudeCode, in_process
from tests.helpers.stores import exported, findings

CONFIG = 'embedder = "none"\nenable = ["executions"]\n'
JOB = "echo alpha; echo alpha >&2; echo alpha > $BETHINK_ARTIFACTS/file"
COLUMNS = [
    "chat_messages.content",
    "sessions.context",
    "sessions.data",
    "session_events.text",
    "session_events.error",
    "executions.code",
    "execution_outputs.stdout",
    "execution_outputs.stderr",
    "execution_artifacts.data",
    "notes.body",
    "note_versions.body",
]


@pytest.fixture
def store(start):
    return start(CONFIG)


def fill(store):
    store.call("chat.add", {"chatId": "c", "role": "user", "content": "Use alpha"})
    store.call("session.create", {"id": "s", "context": {"stage": "alpha"}})
    store.call("session.update", {"id": "s", "data": {"stage": "alpha"}})
    store.call("note.create", {"title": "Plan", "content": "Ship alpha"})
    job = store.call("execution.queue", {"code": JOB, "language": "bash"})
    store.call("execution.wait", {"id": job["id"]})

    ClaudeCode(in_process(store), store.project).run("make alpha", "No rule for alpha", 2)
    store.call("capture.drain")


def alter(store, place, old="alpha", new="alphb"):
    """Changes one row, and returns the column's values from before."""
    (table, column), storage = place.split("."), store.host.use(Storage)
    before = values(store, place)
    value = next(v for v in before if old in str(v))
    altered = value.replace(*(w if isinstance(value, str) else w.encode() for w in (old, new)))

    storage.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", [altered, value])
    return before


def values(store, place):
    table, column = place.split(".")
    return {value for (value,) in store.host.use(Storage).query(f"SELECT {column} FROM {table}")}


def test_each_kind_of_text_is_found_and_comes_back_from_a_backup(store):
    fill(store)
    store.call("backup.create")
    assert findings(store) == []

    for place in COLUMNS:
        before = alter(store, place)

        assert [len(findings(store, fix=fix)) for fix in (False, True, False)] == [1, 1, 0], place
        assert values(store, place) == before


def test_text_from_before_the_checksums_gets_them_at_the_start(start, store):
    fill(store)
    store.remember("Fact", summary="About alpha")
    places = {place.split(".")[0]: place for place in [*COLUMNS, "memories.body"]}
    for table in places:
        store.host.use(Storage).execute(f"UPDATE {table} SET text_checksum = NULL")

    store = start(CONFIG)
    assert findings(store) == []

    for place in places.values():
        alter(store, place)
        assert findings(store), place
        alter(store, place, "alphb", "alpha")


@pytest.mark.parametrize(("new", "left"), [("alphb", "Use alphb"), ('al"ha', '"Use al"ha"')])
def test_without_a_backup_a_message_is_kept_as_it_reads(store, new, left):
    store.call("chat.add", {"chatId": "c", "role": "user", "content": "Use alpha"})
    alter(store, "chat_messages.content", new=new)

    [problem] = findings(store, fix=True)

    assert "chat message" in problem
    assert "no backup has it" in problem
    assert [m["content"] for m in store.call("chat.history", {"chatId": "c"})["items"]] == [left]
    assert findings(store) == []


@pytest.mark.parametrize("field", [{"summary": "alpha"}, {"metadata": {"a": ["alpha"]}}])
def test_an_altered_summary_goes_to_quarantine_like_altered_content(store, field):
    id = store.remember("Fact", **field).id
    store.call("backup.create")
    before = exported(store)
    alter(store, "memories.body")

    assert "Checksum mismatch in its summary" in findings(store, fix=True)[0]
    assert store.call("quarantine.restore", {"id": id})["source"] == "backup"
    assert (exported(store, "after.jsonl"), findings(store)) == (before, [])


def test_an_outdated_summary_is_not_taken_for_the_right_one(store):
    id = store.remember("Fact", summary="Outdated").id
    store.call("backup.create")
    store.update(id, summary="alpha")
    alter(store, "memories.body")
    findings(store, fix=True)

    with pytest.raises(ConflictError, match="--accept"):
        store.call("quarantine.restore", {"id": id})


def test_an_altered_summary_in_the_history_is_found(store):
    id = store.remember("Fact", summary="alpha").id
    store.update(id, content="New fact", summary="beta")
    alter(store, "memory_versions.body")

    assert findings(store) == [f"Checksum mismatch in its history: {id}"]


def test_an_altered_note_is_rebuilt_from_its_last_version(store):
    id = store.call("note.create", {"title": "Plan", "content": "Ship alpha"})["id"]
    alter(store, "notes.body")
    with pytest.raises(StorageError, match="bethink doctor --fix"):
        store.call("note.update", {"id": id, "tags": ["plan"]})

    assert findings(store, fix=True) == [f"The stored text of a note is damaged: {id}"]
    assert (store.call("note.get", {"id": id})["content"], findings(store)) == ("Ship alpha", [])


@pytest.mark.parametrize("has_a_backup", [True, False])
def test_an_encrypted_note_can_only_come_from_a_backup(store, has_a_backup):
    store.call("note.create", {"content": "Private", "encrypted": True})
    if has_a_backup:
        store.call("backup.create")
    alter(store, "notes.body", "gAAAA", "gAAAB")

    assert [len(findings(store, fix=True)) for _ in range(2)] == [1, 0 if has_a_backup else 1]
