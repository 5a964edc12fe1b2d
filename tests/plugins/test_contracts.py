"""Every built-in backend against its whole suite."""

import pytest

from bethink.testing import EmbedderSuite, StorageSuite, TextIndexSuite, VectorIndexSuite

pytestmark = pytest.mark.sql


class OnEitherDatabase:
    """SQLite, FTS5 and sqlite-vec; with --postgres, PostgreSQL, tsvectors and pgvector."""

    @pytest.fixture
    def config(self, backend_config):
        return backend_config


class TestStorage(OnEitherDatabase, StorageSuite):
    pass


class TestTextIndex(OnEitherDatabase, TextIndexSuite):
    pass


class TestVectorIndex(OnEitherDatabase, VectorIndexSuite):
    pass


class TestEmbeddedChroma(VectorIndexSuite):
    @pytest.fixture
    def config(self):
        return 'vectors = "chroma"'


@pytest.mark.servers
class TestChromaServer(VectorIndexSuite):
    @pytest.fixture
    def config(self, chroma_server, postgres_config):
        return chroma_server.config + postgres_config


class TestOnnx(EmbedderSuite):
    pass


class TestOpenAi(EmbedderSuite):
    @pytest.fixture
    def config(self, endpoint):
        return endpoint.config()
