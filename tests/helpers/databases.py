"""With `--postgres`, the tests that use a store run on PostgreSQL, and none may be skipped."""

import secrets

import pytest

from tests.helpers.chroma import ChromaServer
from tests.helpers.postgres import Cluster


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run on real database servers")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _failed_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failed_if_skipped((yield), collector.config)


def _failed_if_skipped(report, config):
    if report.skipped and config.getoption("postgres"):
        report.outcome = "failed"
        report.longrepr = f"With --postgres, a skip is a failure: {report.longrepr}"

    return report


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def postgres_settings(cluster):
    """For a store of this test's own."""
    schema = f"test_{secrets.token_hex(6)}"
    return f'plugins.postgres.url = "{cluster.url}"\nplugins.postgres.schema = "{schema}"\n'


@pytest.fixture
def postgres_config(postgres_settings):
    return f'storage = "postgres"\n{postgres_settings}'


@pytest.fixture
def backend_config(request):
    """The lines of config that choose the database under test."""
    on_postgres = request.config.getoption("postgres")
    return request.getfixturevalue("postgres_config") if on_postgres else ""


@pytest.fixture(scope="session")
def chroma_server(tmp_path_factory):
    with ChromaServer(tmp_path_factory.mktemp("chroma")) as server:
        yield server
