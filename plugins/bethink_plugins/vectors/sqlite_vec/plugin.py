"""Vectors in the SQLite file, through the sqlite-vec extension."""

from collections.abc import Iterator

from bethink import ConfigError, Host, Service, Storage, VectorIndex, hookimpl
from bethink.contracts.storage import LoadsExtensions


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    if host.config.storage == "postgres":
        raise _needs_sqlite(host)

    yield Service(VectorIndex, lambda: _open(host))


def _open(host: Host) -> VectorIndex:
    from bethink_plugins.vectors.sqlite_vec.index import SqliteVecIndex, extension_path

    storage = host.use(Storage)
    if not isinstance(storage, LoadsExtensions):
        raise _needs_sqlite(host)

    storage.load_extension(extension_path())
    return SqliteVecIndex(storage)


def _needs_sqlite(host: Host) -> ConfigError:
    return ConfigError(
        f'{host.home.config_file}: vectors = "sqlite-vec" needs storage = "sqlite", so choose'
        f' "pgvector" or "chroma" to go with "{host.config.storage}"'
    )
