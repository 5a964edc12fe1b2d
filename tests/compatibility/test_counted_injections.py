"""Version 0.1.0 wrote this store and injected from it. It must end up as if it had not."""

import gzip
import json
from contextlib import closing

import pytest

from bethink_plugins.maintenance.backup.file import BackupFile
from bethink_plugins.storage.postgres.settings import PostgresSettings
from bethink_plugins.storage.postgres.storage import PostgresStorage
from bethink_support.counted_injections import Standing, without_injections
from bethink_support.sql.copying import copy_tables
from tests.compatibility.snapshots import HERE
from tests.helpers.stores import findings, imported, make_database

FOLDER = HERE / "injected-0.1.0"
CONFIG = 'user = "someone"\nembedder = "none"\n'
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def unpack(name, folder):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(gzip.decompress((FOLDER / f"{name}.gz").read_bytes()))
    return folder / name


def memories(store):
    return {m["key"]: m for m in store.call("memory.list", {"project": "project"})["items"]}


def check_it_is_corrected(store, but=()):
    now = memories(store)

    for key in EXPECTED.keys() - but:
        assert {name: now[key][name] for name in EXPECTED[key]} == pytest.approx(EXPECTED[key]), key
    assert now["rejected"]["accessedAt"] is None


@pytest.mark.sqlite
@pytest.mark.parametrize("config", ["", 'disable = ["capture", "sessions", "context"]'])
def test_the_first_start_corrects_the_store(start, tmp_path, config):
    unpack("bethink.db", tmp_path / "home")

    check_it_is_corrected(start(CONFIG + config))


def test_the_first_start_corrects_a_store_on_postgres(open_bethink, cluster, tmp_path):
    old = PostgresStorage(PostgresSettings(url=cluster.url, schema="injected"), {})
    file = BackupFile(unpack("bethink.db", tmp_path))
    with closing(old), closing(file), old.transaction(), file.snapshot():
        copy_tables(file, old)

    settings = f'plugins.postgres = {{url = "{cluster.url}", schema = "injected"}}\n'
    check_it_is_corrected(open_bethink(f'{CONFIG}storage = "postgres"\n{settings}'))


@pytest.mark.sqlite
def test_it_is_corrected_only_once(start, tmp_path):
    unpack("bethink.db", tmp_path / "home")
    with start(CONFIG) as store:
        store.get(memories(store)["rejected"]["id"], project="project")
        before = memories(store)
        backup = store.call("backup.create")["path"]

    store = start(CONFIG)
    assert memories(store) == before
    store.call("backup.restore", {"path": backup})
    assert memories(store) == before


@pytest.mark.sql
def test_a_restored_backup_is_corrected(start, tmp_path):
    store = start(CONFIG)

    store.call("backup.restore", {"path": str(unpack("bethink.db", tmp_path))})

    check_it_is_corrected(store)


@pytest.mark.sqlite
@pytest.mark.parametrize("damage", [b"", b"not a database"], ids=["emptied", "salvaged"])
def test_a_recovery_from_the_backup_of_the_upgrade_is_corrected_once(start, tmp_path, damage):
    database = unpack("bethink.db", tmp_path / "home")
    start(CONFIG).close()
    database.write_bytes(damage and damage + database.read_bytes()[len(damage) :])

    check_it_is_corrected(start(CONFIG))


def test_an_imported_export_is_corrected(start, tmp_path):
    store = start(CONFIG)

    assert imported(store, unpack("export.jsonl", tmp_path))[2] == []

    check_it_is_corrected(store, but={"untracked"})
    assert memories(store)["untracked"]["importance"] == 52.5


def test_a_later_versions_export_is_left_as_it_is(start, tmp_path):
    export = unpack("export.jsonl", tmp_path)
    export.write_bytes(export.read_bytes().replace(b'"writtenBy":"0.1.0"', b'"writtenBy":"0.3.0"'))
    store = start(CONFIG)

    imported(store, export)

    rejected = memories(store)["rejected"]
    assert (rejected["tier"], rejected["accessCount"]) == ("hot", 25)


@pytest.mark.sqlite
def test_a_damaged_store_opens_and_is_corrected_after_its_repair(start, tmp_path, caplog):
    database = unpack("bethink.db", tmp_path / "home")
    make_database(database, "UPDATE memories SET tier = 'h0t' WHERE key = 'most'")

    with start(CONFIG) as store:
        assert "Could not take back what injections added" in caplog.text
        findings(store, fix=True)

    check_it_is_corrected(start(CONFIG), but={"most"})


def test_what_had_faded_keeps_its_share():
    earned = 100 - 50 * 0.95**2
    old = Standing(earned * 0.8, earned, "warm", 2, 20, 0, 1, 0, "note", False)

    new = without_injections(old, [10, 20, 30])

    assert (new.importance, new.earned_importance) == pytest.approx((40, 50))
