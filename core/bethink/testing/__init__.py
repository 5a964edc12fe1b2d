"""A test kit for plugin authors. It needs pytest: install `bethink[testing]`.

For its fixtures, put `pytest_plugins = ["bethink.testing"]` in your conftest.py.
"""

from bethink.testing.clock import FakeClock
from bethink.testing.fixtures import bethink_instance, fake_clock, open_bethink
from bethink.testing.instance import Instance

__all__ = ["FakeClock", "Instance", "bethink_instance", "fake_clock", "open_bethink"]
