"""Lifts the time limits after which Bethink makes do with less, so that no test races them."""

import pytest

from bethink_support.agents.spool import DEADLINE_VARIABLE
from tests.helpers.waiting import HANG_SECONDS

# A test of one of these limits sets it back, and gives that module a clock of its own.
_LIMITS = [
    "bethink.runtime._FINISH_SECONDS",
    "bethink.runtime._START_SECONDS",
    "bethink_adapters.mcp.opening._BRIEF_SECONDS",
    "bethink_plugins.agents.capture.plugin._DRAIN_SECONDS",
    "bethink_plugins.code.git.repository.search._GREP_SECONDS",
    "bethink_plugins.code.project_index.watcher._STEP_SECONDS",
    "bethink_plugins.memory.indexing.vectors._CATCH_UP_SECONDS",
    "bethink_plugins.memory.search.searcher._REBUILD_SECONDS",
    "bethink_support.files.folders._STEP_SECONDS",
    "bethink_support.server.link._GREETING_SECONDS",
]


@pytest.fixture(autouse=True)
def lifted_time_limits(monkeypatch):
    """The variable reaches real hooks. The others hold in this process only."""
    monkeypatch.setenv(DEADLINE_VARIABLE, str(HANG_SECONDS))

    for limit in _LIMITS:
        monkeypatch.setattr(limit, HANG_SECONDS)
