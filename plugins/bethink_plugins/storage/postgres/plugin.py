"""PostgreSQL storage, with its full-text search as the text index."""

from collections.abc import Iterator
from functools import partial

from bethink import ConfigError, Host, Service, Settings, Storage, TextIndex, hookimpl
from bethink.contracts.upkeep import Backups, DatabaseUpkeep
from bethink_plugins.storage.postgres.settings import PostgresSettings
from bethink_plugins.storage.postgres.upkeep import PostgresUpkeep
from bethink_support.extras import require_extra
from bethink_support.sql.backup_files import backup_before_migrating


@hookimpl
def bethink_settings() -> type[Settings]:
    return PostgresSettings


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    require_extra("postgres", 'storage = "postgres"', "psycopg", "psycopg_pool")

    settings = host.settings(PostgresSettings)
    if not settings.url:
        raise ConfigError(
            f"{host.home.config_file}: PostgreSQL needs plugins.postgres.url, so set it to"
            ' something like "postgresql://user@host/database"'
        )

    from bethink_plugins.storage.postgres.storage import PostgresStorage
    from bethink_plugins.storage.postgres.text_index import TsvectorIndex

    def open_storage() -> Storage:
        take_backup = partial(backup_before_migrating, host.optional(Backups))
        return PostgresStorage(settings, host.migrations, take_backup)

    yield Service(Storage, open_storage)
    yield Service(DatabaseUpkeep, lambda: PostgresUpkeep(host.use(Storage)))
    yield Service(TextIndex, lambda: TsvectorIndex(host.use(Storage)))


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    [(size,)] = host.use(Storage).query(
        "SELECT coalesce(sum(pg_total_relation_size(oid)), 0) FROM pg_class WHERE relkind = 'r'"
        " AND relnamespace = CAST(quote_ident(current_schema()) AS regnamespace)"
    )
    return {"storeBytes": int(size)}
