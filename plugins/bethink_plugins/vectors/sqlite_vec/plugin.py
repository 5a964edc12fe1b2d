"""Vectors in the SQLite file, through the sqlite-vec extension."""

from collections.abc import Iterator

from bethink import ConfigError, Host, Service, Storage, VectorIndex, hookimpl
from bethink.contracts.storage import LoadsExtensions
from bethink_support.wheels import require_wheel


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    wrong_storage = ConfigError(
        f'{host.home.config_file}: vectors = "sqlite-vec" needs storage = "sqlite", so choose'
        f' "pgvector" or "chroma" to go with "{host.config.storage}"'
    )
    if host.config.storage == "postgres":
        raise wrong_storage

    def build() -> VectorIndex:
        require_wheel("sqlite_vec", "Alpine", 'Choose vectors = "pgvector", or embedder = "none"')

        # sqlite_vec starts with a submodule of numpy, which breaks numpy's import elsewhere.
        import numpy  # noqa: F401
        import sqlite_vec

        from bethink_plugins.vectors.sqlite_vec.index import SqliteVecIndex

        storage = host.use(Storage)
        if not isinstance(storage, LoadsExtensions):
            raise wrong_storage

        storage.load_extension(str(sqlite_vec.loadable_path()))
        return SqliteVecIndex(storage)

    yield Service(VectorIndex, build)
