import pytest

from tests.helpers.sharing import Clone, start_team


@pytest.fixture
def ada(store, tmp_path):
    """The store's project, as a clone of a repository with a cart in it."""
    start_team(tmp_path / "origin.git", store.project)
    return Clone(store)


@pytest.fixture
def bob(ada, tmp_path, embedder, fake_clock):
    """A teammate, with a clone and a home of his own."""
    with Clone.of(tmp_path / "origin.git", tmp_path / "bob", embedder, fake_clock) as clone:
        yield clone
