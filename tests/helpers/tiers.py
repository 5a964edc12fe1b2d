"""Gives each test the markers by which tox chooses it. pyproject.toml describes them."""

import shutil

import pytest

from tests.helpers.statements import covering

# A test that uses one of these fixtures, even through another, gets the marker by itself.
_MARKER_OF_FIXTURE = {"new_program": "processes", "cluster": "servers", "chroma_server": "servers"}
_NOT_FAST = {"agents", "clients", "installs", "processes", "servers", "slow", "stress"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """First, so that `-m` sees the markers."""
    for item in items:
        _add_markers(item)

    belongs = _runs_on_postgres if config.getoption("postgres") else _needs_no_server
    config.hook.pytest_deselected(items=[item for item in items if not belongs(item)])
    items[:] = filter(belongs, items)

    if config.getoption("postgres"):
        chosen = [item for item in items if item.get_closest_marker("sql")]
        fast = [item for item in items if item.get_closest_marker("fast") and item not in chosen]
        for item in covering(chosen, fast, config.cache):
            item.add_marker("sql")


def _add_markers(item):
    for fixture, marker in _MARKER_OF_FIXTURE.items():
        if fixture in item.fixturenames:
            item.add_marker(marker)

    if item.get_closest_marker("bubblewrap") and not shutil.which("bwrap"):
        item.add_marker(pytest.mark.skip(reason="needs bubblewrap"))

    if _NOT_FAST.isdisjoint(marker.name for marker in item.iter_markers()):
        item.add_marker("fast")
    if item.get_closest_marker("servers"):
        item.add_marker("sql")


def _needs_no_server(item):
    return not item.get_closest_marker("servers")


def _runs_on_postgres(item):
    uses_store = "backend_config" in item.fixturenames and not item.get_closest_marker("sqlite")
    return uses_store or not _needs_no_server(item)
