import pytest

from tests.helpers.repositories import write


@pytest.fixture
def indexed(store):
    """Writes files, scans, and returns the listing by path."""

    def indexed(files, **request):
        write(store.project, files)
        assert store.call("project.scan")["warnings"] == []
        return {file["path"]: file for file in store.call("project.files", request)["items"]}

    return indexed
