"""Vectors in the PostgreSQL database, through the pgvector extension."""

from collections.abc import Iterator

from bethink import ConfigError, Host, Service, Storage, VectorIndex, hookimpl
from bethink.contracts.storage import WritesConcurrently
from bethink_plugins.vectors.pgvector.index import PgvectorIndex


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    wrong_storage = ConfigError(
        f'{host.home.config_file}: vectors = "pgvector" needs storage = "postgres", so choose'
        f' "sqlite-vec" or "chroma" to go with "{host.config.storage}"'
    )
    if host.config.storage == "sqlite":
        raise wrong_storage

    def build() -> VectorIndex:
        storage = host.use(Storage)
        if not isinstance(storage, WritesConcurrently):
            raise wrong_storage

        return PgvectorIndex(storage)

    yield Service(VectorIndex, build)
