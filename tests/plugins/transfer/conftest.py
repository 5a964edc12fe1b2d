"""Two stores: one on SQLite to export from, and one on the backend under test."""

import pytest

from bethink.testing import Instance
from tests.helpers.stores import FOR_EVERYTHING


@pytest.fixture
def source(tmp_path, fake_clock):
    with Instance(tmp_path / "source", FOR_EVERYTHING, clock=fake_clock) as source:
        yield source


@pytest.fixture
def target(start):
    return start(FOR_EVERYTHING)
