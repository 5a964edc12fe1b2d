"""Applies the plugins' migrations, and keeps the record of those that have run."""

from collections.abc import Iterable, Mapping, Sequence

from bethink.contracts.storage import Migration, Row, Storage
from bethink.errors import StorageError

MIGRATIONS_TABLE = """
    CREATE TABLE IF NOT EXISTS migrations (
        plugin TEXT NOT NULL,
        name TEXT NOT NULL,
        position INTEGER NOT NULL,
        script TEXT NOT NULL,
        PRIMARY KEY (plugin, name)
    )
"""
APPLIED = "SELECT plugin, name FROM migrations"


def pending_migrations(
    applied: Iterable[Row], migrations: Mapping[str, Sequence[Migration]]
) -> list[tuple[str, Migration]]:
    """What is left to run, given the (plugin, name) rows of what ran. Refuses a newer store."""
    done = set(applied)

    for plugin, name in sorted(done):
        if plugin in migrations and all(known.name != name for known in migrations[plugin]):
            raise StorageError(
                f"This store was written by a newer version (the plugin {plugin} does not know"
                f" its migration {name}) and is left untouched; upgrade to open it"
            )

    return [
        (plugin, migration)
        for plugin, listed in migrations.items()
        for migration in listed
        if (plugin, migration.name) not in done
    ]


def apply_migrations(storage: Storage, migrations: Mapping[str, Sequence[Migration]]) -> None:
    with storage.transaction():
        storage.execute(MIGRATIONS_TABLE)
        applied = storage.query(APPLIED)
        pending = pending_migrations(applied, migrations)

        for position, (plugin, migration) in enumerate(pending, len(applied)):
            try:
                storage.execute(migration.script)
            except StorageError as error:
                raise StorageError(
                    f"The migration {migration.name} of the plugin {plugin} failed: {error}"
                ) from error

            # With its script kept, a table can be made elsewhere while its plugin is off.
            storage.execute(
                "INSERT INTO migrations VALUES (?, ?, ?, ?)",
                [plugin, migration.name, position, migration.script],
            )
