"""A test kit for plugin authors. It needs pytest: install `bethink[testing]`.

For its fixtures, put `pytest_plugins = ["bethink.testing"]` in your conftest.py.
"""

import pytest

# Before their import, so that a failed assertion in a suite shows its values.
pytest.register_assert_rewrite("bethink.testing.suites")

from bethink.testing.clock import FakeClock
from bethink.testing.fixtures import bethink_instance, fake_clock, open_bethink
from bethink.testing.instance import Instance
from bethink.testing.suites.embedder import EmbedderSuite
from bethink.testing.suites.storage import StorageSuite
from bethink.testing.suites.text_index import TextIndexSuite
from bethink.testing.suites.vector_index import VectorIndexSuite

__all__ = [
    "EmbedderSuite",
    "FakeClock",
    "Instance",
    "StorageSuite",
    "TextIndexSuite",
    "VectorIndexSuite",
    "bethink_instance",
    "fake_clock",
    "open_bethink",
]
