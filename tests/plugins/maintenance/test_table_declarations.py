"""Backup, restore and recovery treat each table as its own plugin declares."""

import pytest

from bethink import Migration, Storage, Table, hookimpl

# The first three start like tables of built-in plugins that are never restored.
UNDECLARED = ("tokens_spent", "hook_ideas", "execution_plans")
DECLARED = [
    Table("Secrets", restore=False),
    Table("word_counts", derived=True),
    Table("last_runs", bookkeeping=True),
]
NAMES = [*UNDECLARED, *(table.name.lower() for table in DECLARED)]


class Outsider:
    @hookimpl
    def bethink_migrations(self):
        yield from (Migration(name, f"CREATE TABLE {name} (value TEXT)") for name in NAMES)

    @hookimpl
    def bethink_tables(self):
        return DECLARED


class Broken:
    @hookimpl
    def bethink_tables(self):
        raise KeyError("broken")


def open_store(start, *, enabled=True, plugin=None):
    config = 'enable = ["outsider"]' if enabled else ""
    return start(config, plugins={"outsider": plugin or Outsider()})


def fill(store, value, names=NAMES):
    for name in names:
        store.host.use(Storage).execute(f"DELETE FROM {name}")
        store.host.use(Storage).execute(f"INSERT INTO {name} VALUES (?)", [value])


def values(store):
    query = store.host.use(Storage).query
    return {name: "".join(v for (v,) in query(f"SELECT value FROM {name}")) for name in NAMES}


@pytest.fixture
def changed_since_a_backup(start):
    with open_store(start) as store:
        fill(store, "old")
        store.call("backup.create")
        fill(store, "new")

    return store.host.home.path


@pytest.mark.parametrize("enabled", [True, False], ids=["on", "switched off"])
def test_a_restore(start, changed_since_a_backup, enabled):
    store = open_store(start, enabled=enabled)

    store.call("backup.restore")

    assert values(store) == dict.fromkeys(NAMES, "old") | {"secrets": "new", "last_runs": "new"}


@pytest.mark.sqlite
@pytest.mark.parametrize("enabled", [True, False], ids=["on", "switched off"])
def test_a_recovery_from_the_backup_alone(start, changed_since_a_backup, enabled):
    (changed_since_a_backup / "bethink.db").write_bytes(b"")

    recovered = values(open_store(start, enabled=enabled))

    assert recovered == dict.fromkeys(NAMES, "old") | {"secrets": "", "word_counts": ""}


@pytest.mark.sqlite
def test_a_recovery_salvages_all_but_what_is_derived(start, changed_since_a_backup):
    with (changed_since_a_backup / "bethink.db").open("r+b") as file:
        file.write(b"not a database")

    assert values(open_store(start)) == dict.fromkeys(NAMES, "new") | {"word_counts": ""}


def test_a_plugin_that_is_off_and_broken_blocks_no_restore(start, changed_since_a_backup, caplog):
    store = open_store(start, enabled=False, plugin=Broken())

    store.call("backup.restore")

    assert values(store)["tokens_spent"] == "old"
    assert "The plugin outsider failed, so its tables get the default treatment" in caplog.text


def test_a_revoked_token_stays_revoked_though_its_plugin_is_off_for_the_restore(start):
    with start() as store:
        store.call("token.create", {"name": "laptop"})
        store.call("backup.create")
        store.call("token.revoke", {"name": "laptop"})

    with start('disable = ["tokens"]') as store:
        store.call("backup.restore")

    assert start().call("token.list")["items"] == []


def test_derived_rows_and_bookkeeping_are_not_worth_a_backup(start):
    store = open_store(start)

    def backups():
        return store.call("maintenance.run", {"name": "backup"})["counts"].get("backups", 0)

    fill(store, "new", ["word_counts", "last_runs"])
    assert backups() == 0

    fill(store, "new", ["tokens_spent"])
    assert backups() == 1
