"""A damaged SQLite file."""

import os
from contextlib import closing

import apsw
import pytest

from bethink import StorageError, UnavailableError, hookimpl
from tests.helpers.hits import capture_all, contents
from tests.helpers.stores import findings

pytestmark = pytest.mark.sqlite

CONFIG = 'embedder = "none"'
EARLY = [f"Early build {number} passed " + "x" * 100 for number in range(200)]
LATE = [f"Late build {number} passed " + "y" * 100 for number in range(200)]


def overwrite(path, start, length):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xa5" * length)


def ruin_the_page_with(path, text):
    data, start = path.read_bytes(), 0
    while (start := data.find(text.encode(), start)) >= 0:
        overwrite(path, start - start % 4096, 4096)
        start += 1


def ruin_tables(path, *names):
    with closing(apsw.Connection(str(path))) as file:
        roots = dict(file.execute("SELECT name, rootpage FROM sqlite_schema"))
    for name in names:
        overwrite(path, (roots[name] - 1) * 4096, 4096)


@pytest.fixture
def database(start):
    """EARLY is in a backup. Since then, the first of them was forgotten and LATE was stored."""
    with start(CONFIG) as store:
        first = capture_all(store, EARLY)[0]
        store.call("backup.create")
        store.forget(first)
        capture_all(store, LATE)

    return store.host.home.path / "bethink.db"


def left(store):
    return set(contents(store.list(limit=1000).items))


@pytest.mark.parametrize(
    ("damage", "fewest_late", "notice"),
    [
        (lambda path: overwrite(path, 0, 100), 200, "probably nothing is missing"),
        (lambda path: overwrite(path, 0, 4096), 200, "probably nothing is missing"),
        (lambda path: ruin_the_page_with(path, LATE[100]), 180, "MAY BE MISSING"),
        (lambda path: ruin_the_page_with(path, EARLY[100]), 200, "in memories"),
        (lambda path: os.truncate(path, path.stat().st_size * 9 // 10), 1, "MAY BE MISSING"),
    ],
)
def test_the_backup_and_what_can_be_salvaged_are_joined(
    start, database, damage, fewest_late, notice
):
    damage(database)
    damaged = database.read_bytes()

    store = start(CONFIG)
    memories = left(store)

    assert database.with_name("bethink.db.corrupt.backup").read_bytes() == damaged
    assert (memories - set(LATE), len(memories & set(LATE)) >= fewest_late) == (
        set(EARLY[1:]),
        True,
    )
    assert notice in store.remember("The wombat sleeps").warnings[0]
    assert notice in store.search("wombat").warnings[0]
    assert len(store.recall("early", limit=1000)) == 199

    findings(store, fix=True)
    assert (findings(store), store.search("wombat").warnings) == ([], [])


@pytest.mark.parametrize("content", [b"", b"my shopping list " * 1000])
def test_with_nothing_to_salvage_the_newest_good_backup_serves(start, database, content):
    (database.parent / "backups/bethink-00002-2026-01-16-daily.db").write_bytes(b"bad " * 9000)
    earlier = database.with_name("bethink.db.corrupt.backup")
    earlier.write_text("of an earlier recovery")
    database.write_bytes(content)

    store = start(CONFIG)

    assert left(store) == set(EARLY)
    assert "bethink-00001" in store.call("system.status")["recovery"]
    assert "MAY BE MISSING" in store.call("system.status")["recovery"]
    assert earlier.read_text() == "of an earlier recovery"
    assert database.with_name("bethink.db.corrupt.backup.1").read_bytes() == content


def test_without_a_backup_memories_whose_project_is_lost_get_another(start, database):
    for backup in database.parent.glob("backups/*"):
        backup.unlink()
    with start(CONFIG) as store:
        store.call("note.create", {"content": "A note"})
    ruin_tables(database, "projects", "memory_counters")

    store = start(CONFIG)
    store.remember("Goes on", project="recovered")

    assert len(store.list(project="recovered", limit=1000).items) == 401
    assert len(store.call("note.list", {"project": "recovered"})["items"]) == 1


def test_a_row_from_the_backup_goes_with_a_later_history_and_no_token_returns(start, database):
    with start(CONFIG) as store:
        store.remember("First", key="k")
        store.call("token.create", {"name": "leaked"})
        store.call("backup.create")
        store.remember("Second", key="k")
        store.call("token.revoke", {"name": "leaked"})
    ruin_tables(database, "memories", "tokens")

    store = start(CONFIG)

    assert store.update(key="k", content="Third").content == "Third"
    assert store.call("token.list")["items"] == []


def test_notes_that_the_database_lost_come_back_from_their_files(start, database):
    with start(CONFIG) as store:
        old, deleted = (store.call("note.create", {"content": c})["id"] for c in ("Old", "Deleted"))
        store.call("backup.create")
        store.call("note.update", {"id": old, "content": "Updated"})
        store.call("note.create", {"content": "Fresh"})
        store.call("note.delete", {"id": deleted})
    files = {file: file.read_text() for file in database.parent.glob("notes/*/*.md")}
    ruin_tables(database, "notes")

    store = start(CONFIG)
    store.call("note.sync")

    assert sorted(n["content"] for n in store.call("note.list")["items"]) == ["Fresh", "Updated"]
    assert {file: file.read_text() for file in database.parent.glob("notes/*/*.md")} == files
    assert store.call("note.update", {"id": old, "content": "On"})["version"] == 3


def test_a_recovery_does_not_undo_a_restore(start, database):
    with start(CONFIG) as store:
        store.call("backup.restore")
    database.write_bytes(b"")

    assert left(start(CONFIG)) == set(EARLY)


def test_a_missing_database_is_told_of_until_it_is_restored(start, database):
    database.unlink()
    store = start(CONFIG)
    assert "`bethink restore`" in store.search("early").warnings[0]

    store.call("backup.restore")
    store.settle()
    assert (left(store), store.search("early").warnings) == (set(EARLY), [])


def test_backups_after_a_loss_do_not_displace_those_from_before(start, database):
    with start(CONFIG) as store:
        store.call("maintenance.run", {"name": "backup"})
    database.unlink()

    store = start(f"{CONFIG}\nplugins.backup.keep = 1")
    store.remember("Stored after the loss")
    for _ in range(2):
        store.call("maintenance.run", {"name": "backup"})

    assert store.call("backup.restore")["memories"] == 399


def test_a_locked_database_is_not_taken_for_a_damaged_one(start, database, monkeypatch):
    for module in ("connection", "integrity"):
        monkeypatch.setattr(f"bethink_plugins.storage.sqlite.{module}.BUSY_MILLISECONDS", 50)

    with closing(apsw.Connection(str(database))) as other:
        other.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").fetchall()

        with pytest.raises(UnavailableError, match="locked"):
            start(CONFIG)

    assert list(database.parent.glob("*corrupt*")) == []
    assert len(left(start(CONFIG))) == 399


def test_it_waits_for_other_processes_to_close_it(start, database, monkeypatch):
    monkeypatch.setattr("bethink_plugins.storage.sqlite.home_storage._OTHERS_CLOSING_SECONDS", 0.1)
    other = start(CONFIG)
    ruin_the_page_with(database, LATE[100])

    with pytest.raises(StorageError, match="another process has it open"):
        start(CONFIG)

    other.close()
    assert len(left(start(CONFIG))) > 370


def test_damage_under_a_running_server_is_recovered_and_told_by_every_command(program):
    program.configure(CONFIG)
    program.call("memory.captureBatch", items=[{"eventType": "n", "content": c} for c in LATE])
    program.run("stop")
    program.call("system.status")
    ruin_the_page_with(program.home / "bethink.db", LATE[100])

    report = program.run("doctor", "--fix").stdout
    assert "fixed  database" in report
    assert "set aside as" in report
    assert program.run("recall", "late").stderr == ""

    program.run("stop")
    overwrite(program.home / "bethink.db", 0, 100)
    for command in (["recall", "late"], ["status"], ["note", "list"]):
        assert program.run(*command).stderr.count("was found damaged") == 1


def test_a_salvaged_text_that_is_garbled_gives_way_to_the_backups(start, database):
    for text in (EARLY[7], LATE[7]):
        database.write_bytes(database.read_bytes().replace(text.encode(), b"?" * len(text)))
    overwrite(database, 0, 100)

    store = start(CONFIG)

    assert left(store) == {*EARLY[1:], *LATE} - {LATE[7]}
    assert "Memories in quarantine: 1" in findings(store)


def change(database, sql):
    with closing(apsw.Connection(str(database))) as file:
        file.execute(sql)


@pytest.mark.parametrize("garbled", ["timestamp = 9e18", "importance = 1e300, body = x'00'"])
def test_a_salvaged_row_with_impossible_values_gives_way_to_the_backups(start, database, garbled):
    change(database, f"UPDATE memories SET {garbled} WHERE seq = 5")
    ruin_tables(database, "chat_messages")

    assert left(start(CONFIG)) == {*EARLY[1:], *LATE}


def test_a_text_that_is_not_utf8_is_damage(start, database):
    change(database, "UPDATE memories SET checksum = CAST(x'61ff' AS TEXT) WHERE seq = 5")

    with start(CONFIG) as store:
        assert "The database is damaged: a stored text is not UTF-8" in findings(store)
        with pytest.raises(StorageError, match="`bethink doctor --fix` recovers it"):
            left(store)

    assert left(start(CONFIG)) == {*EARLY[1:], *LATE}


def test_a_recovery_that_cannot_be_finished_says_so_and_leaves_room_to_restore(start, database):
    class Stumbling:
        @hookimpl
        def bethink_reconcile(self, cause):
            if cause == "recovery":
                raise ValueError("an odd row")

    ruin_tables(database, "chat_messages")
    store = start(f'{CONFIG}\nenable = ["stumbling"]', plugins={"stumbling": Stumbling()})

    [notice] = store.remember("It still takes writes").warnings
    assert all(part in notice for part in ("UNFINISHED", "an odd row", "was found damaged"))

    store.call("backup.restore")
    store.settle()
    assert (left(store), store.search("early").warnings) == (set(EARLY), [])
