from pathlib import Path

import pytest

from bethink import (
    ConflictError,
    ForbiddenError,
    Migration,
    NotFoundError,
    Storage,
    StorageError,
    hookimpl,
)
from bethink.testing import Instance
from tests.helpers.hits import capture_all, contents
from tests.helpers.jobs import ENABLED
from tests.helpers.stores import exported, fill_with_everything, findings, make_database

FACT = "Prices are integer cents"


def reasons(store):
    return [backup["reason"] for backup in store.call("backup.list")["items"]]


def test_a_restore_brings_everything_back_and_can_be_undone(start):
    store = start(ENABLED)
    fill_with_everything(store)
    fact = store.remember(FACT).id
    store.call("token.create", {"name": "leaked"})
    store.settle()

    before, path = exported(store), Path(store.call("backup.create")["path"])
    assert (path.parent.name, path.stat().st_mode & 0o77) == ("backups", 0)

    store.forget(fact)
    store.remember("The wombat sleeps")
    store.call("token.revoke", {"name": "leaked"})
    assert FACT not in contents(store.recall("cents"))
    later = exported(store)

    undo = store.call("backup.restore")["replaced"]
    store.settle()
    assert (exported(store), findings(store)) == (before, [])
    assert (store.recall("money")[0].id, store.call("token.list")["items"]) == (fact, [])

    store.call("backup.restore", {"path": undo})
    assert exported(store) == later


def test_a_backup_of_either_database_is_restored_on_sqlite(store, tmp_path):
    store.remember(FACT, project="shop")
    path = store.call("backup.create", {"path": "../safe.db"})["path"]

    with Instance(tmp_path / "other", 'embedder = "none"') as other:
        assert other.call("backup.restore", {"path": path})["memories"] == 1
        assert contents(other.recall("cents", project="shop")) == [FACT]


def test_the_daily_ones_rotate_whatever_the_clock_says(start, fake_clock):
    store = start("[plugins.backup]\nkeep = 2")
    assert store.call("maintenance.run", {"name": "backup"})["counts"] == {}
    store.remember(FACT)
    store.call("backup.create")

    for days in (1, 1, -900):
        fake_clock.advance(days=days)
        store.call("maintenance.run", {"name": "backup"})

    assert reasons(store) == ["daily", "daily", "manual"]
    assert "bethink-00004-2023" in store.call("backup.list")["items"][0]["path"]


class Growing:
    def __init__(self, count):
        self._count = count

    @hookimpl
    def bethink_migrations(self):
        scripts = [
            "CREATE TABLE pets (name TEXT); INSERT INTO pets VALUES ('cat')",
            "ALTER TABLE pets ADD COLUMN legs INTEGER; UPDATE pets SET legs = 4",
        ]
        return [Migration(str(n), script) for n, script in enumerate(scripts[: self._count])]


def test_a_backup_comes_before_a_migration_and_is_migrated_when_restored(start):
    def version(count):
        return start('enable = ["pets"]', plugins={"pets": Growing(count)})

    with version(1) as store:
        store.remember(FACT)
        assert reasons(store) == []

    store = version(2)
    [backup] = store.call("backup.list")["items"]
    was = Path(backup["path"]).read_bytes()
    assert (backup["reason"], b"legs" in was) == ("migration", False)

    store.host.use(Storage).execute("DELETE FROM pets")
    store.call("backup.restore")
    assert store.host.use(Storage).query("SELECT * FROM pets") == [("cat", 4)]
    assert Path(backup["path"]).read_bytes() == was


def test_no_migration_runs_if_its_backup_fails(start):
    with start('enable = ["pets"]', plugins={"pets": Growing(1)}) as store:
        (store.host.home.path / "backups").touch()

    with pytest.raises(StorageError, match="left as it is for want of a backup"):
        start('enable = ["pets"]', plugins={"pets": Growing(2)})

    assert start('enable = ["pets"]', plugins={"pets": Growing(1)}).list().items == []


def test_what_is_refused_changes_nothing(store):
    store.remember(FACT)
    good = Path(store.call("backup.create", {"path": "good.db"})["path"])
    (store.project / "cut.db").write_bytes(good.read_bytes()[:50_000])
    (store.project / "empty.db").touch()
    make_database(store.project / "other.db", "CREATE TABLE t (a)")
    before = exported(store)

    for operation, path, error, message in [
        ("create", "good.db", ConflictError, "exists"),
        ("create", "absent/x.db", StorageError, "Cannot write"),
        ("restore", None, NotFoundError, "no backup in"),
        ("restore", "absent.db", NotFoundError, "no file"),
        ("restore", "cut.db", StorageError, "malformed"),
        ("restore", "empty.db", StorageError, "no backup of Bethink's"),
        ("restore", "other.db", StorageError, "no backup of Bethink's"),
    ]:
        with pytest.raises(error, match=message):
            store.call(f"backup.{operation}", {"path": path})
        with pytest.raises(ForbiddenError):
            store.as_caller(cwd=None).call(f"backup.{operation}", {"path": path or "x"})

    assert (exported(store), reasons(store)) == (before, [])


def holders(home, word):
    return {f.name for f in home.rglob("*") if f.is_file() and word in f.read_bytes().lower()}


@pytest.mark.parametrize("forgotten_before", [False, True])
def test_a_purge_leaves_its_text_in_no_file(store, forgotten_before):
    capture_all(store, [f"Build {number} passed" for number in range(300)])
    store.call("backup.create")
    id = store.remember("The xylophonium is first", tags=["xylophonium"]).id
    store.update(id, content="The xylophonium " + "is long " * 300, summary="xylophonium")
    store.settle()
    store.call("backup.create")
    if forgotten_before:
        store.forget(id)
        store.call("backup.create")  # its keyword index still has the words

    assert store.call("memory.purge", {"id": id})["backups"] == []

    assert holders(store.host.home.path, b"xylophon") == set()
    assert (len(store.recall("passed", limit=1000)), findings(store)) == (300, [])


def test_a_purge_rewrites_a_backup_that_the_user_named(store):
    id = store.remember(FACT).id
    store.host.home.backups.mkdir(exist_ok=True)
    store.call("backup.create", {"path": str(store.host.home.backups / "mine.db")})

    assert store.call("memory.purge", {"id": id})["backups"] == []
    assert holders(store.host.home.path, b"integer cents") == set()


def test_a_purge_reaches_the_replies_that_http_keeps(api):
    token = api.configure().start().token()
    id = api.call(token, "memory.capture", eventType="note", content="x", project="p")["id"]
    api.post(
        token, "memory.update", {"Idempotency-Key": "1"}, id=id, content="xylophon", project="p"
    )

    assert "No backup" in api.program.run("forget", id, "--purge", "--project", "p").stderr
    assert holders(api.program.home, b"xylophon") == set()


def test_the_commands(cli):
    id = cli.run("remember", FACT).stdout.strip()
    cli.run("note", "add", "A note")
    path = cli.run("backup").stdout.strip()
    assert path in cli.run("backup", "--list").stdout

    cli.run("forget", id)
    cli.run("note", "delete", cli.json("note", "list")["items"][0]["id"])
    assert "To undo this: bethink restore" in cli.run("restore").stderr
    assert FACT in cli.run("recall", "money").stdout
    assert Path(cli.json("note", "list")["items"][0]["path"]).exists()

    assert "backup    backups: 1" in cli.run("maintenance", "run", "--dry-run").stdout
    cli.run("maintenance", "run", "tiers")
    assert [
        line.split()[0] for line in cli.run("maintenance").stdout.splitlines() if "nothing" in line
    ] == ["tiers"]


def test_a_restore_deletes_and_overwrites_no_notes_file(store):
    note = store.call("note.create", {"content": "Before"})
    store.call("backup.create")
    store.call("note.update", {"id": note["id"], "content": "After"})
    (diary := Path(note["path"]).with_name("Diary.md")).write_text("---\naliases: [d]\n---\nMine")
    store.call("note.sync")

    store.call("backup.restore")
    store.call("note.sync")

    assert diary.read_text() == "---\naliases: [d]\n---\nMine"
    assert sorted(note["content"] for note in store.call("note.list")["items"]) == ["After", "Mine"]
