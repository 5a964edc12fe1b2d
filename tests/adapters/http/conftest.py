import pytest

from tests.helpers.http import Api


@pytest.fixture
def api(cli):
    """An HTTP server on a thread, still to be configured and started."""
    api = Api(cli)
    with api.client:
        yield api
