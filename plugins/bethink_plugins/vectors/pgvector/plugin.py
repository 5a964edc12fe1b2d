"""Vectors in the PostgreSQL database, through the pgvector extension."""

from collections.abc import Iterator

from bethink import ConfigError, Host, Service, Storage, VectorIndex, hookimpl
from bethink.contracts.storage import WritesConcurrently
from bethink_plugins.vectors.pgvector.index import PgvectorIndex


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    if host.config.storage == "sqlite":
        raise _needs_postgres(host)

    yield Service(VectorIndex, lambda: _open(host))


def _open(host: Host) -> VectorIndex:
    storage = host.use(Storage)
    if not isinstance(storage, WritesConcurrently):
        raise _needs_postgres(host)

    return PgvectorIndex(storage)


def _needs_postgres(host: Host) -> ConfigError:
    return ConfigError(
        f'{host.home.config_file}: vectors = "pgvector" needs storage = "postgres", so choose'
        f' "sqlite-vec" or "chroma" to go with "{host.config.storage}"'
    )
