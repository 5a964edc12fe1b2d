import pytest

from tests.helpers.stores import imported


@pytest.fixture
def store(start):
    return start('embedder = "none"')


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "theirs").mkdir()
    return folder


@pytest.fixture
def take_in(store, folder):
    """Gives the reasons for skipping, having checked what must hold for every format."""

    def files():
        return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}

    def take_in(path, stored, **request):
        before, total = files(), store.call("system.status")["storedMemories"]

        assert imported(store, path, dryRun=True, **request)[0] == stored
        assert store.call("system.status")["storedMemories"] == total

        first, _, reasons = imported(store, path, **request)
        assert (first, imported(store, path, **request)[0], files()) == (stored, 0, before)
        assert "hunter2" not in str([reasons, store.list(limit=1000, **request)])
        return reasons

    return take_in
