"""Vectors in Chroma: embedded in the home, or on a Chroma server."""

from collections.abc import Iterator

from bethink import ConfigError, Host, Service, Settings, VectorIndex, hookimpl
from bethink.contracts.storage import Migration, Storage, Table
from bethink_plugins.vectors.chroma.settings import ChromaSettings
from bethink_support.extras import require_extra


@hookimpl
def bethink_settings() -> type[Settings]:
    return ChromaSettings


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield Migration(
        "create_collection_name",
        "CREATE TABLE index_chroma (generation TEXT NOT NULL, collection TEXT NOT NULL)",
    )


@hookimpl
def bethink_tables() -> Iterator[Table]:
    yield Table("index_chroma", bookkeeping=True)  # it names the collection that exists now


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    require_extra("chroma", 'vectors = "chroma"', "chromadb")

    if host.config.storage == "postgres" and not host.settings(ChromaSettings).url:
        raise ConfigError(
            f"{host.home.config_file}: servers that share PostgreSQL cannot share embedded Chroma,"
            ' so set plugins.chroma.url or choose vectors = "pgvector"'
        )

    def build() -> VectorIndex:
        from bethink_plugins.vectors.chroma.client import ChromaClient
        from bethink_plugins.vectors.chroma.index import ChromaIndex

        client = ChromaClient(host.settings(ChromaSettings), host.home.path / "chroma")
        return ChromaIndex(client, host.use(Storage))

    yield Service(VectorIndex, build)
