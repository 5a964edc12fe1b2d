"""The fault campaign in small. Each of its functions checks the outcome by itself."""

import re

import pytest

from contrib.benchmarks.faults import kills, limits, mishaps
from tests.helpers.jobs import needs_bubblewrap
from tests.helpers.postgres import Cluster

pytestmark = pytest.mark.processes

SEED = 7


@pytest.mark.usefixtures("embedder")
@pytest.mark.parametrize("scenario", kills.SCENARIOS)
def test_kill_9_loses_no_acknowledged_write(scenario, tmp_path):
    assert kills.campaign(scenario, tmp_path, 2, SEED).kills == 2


@needs_bubblewrap
def test_a_full_disk(tmp_path):
    assert "disk is full" in mishaps.full_disk(tmp_path)


@needs_bubblewrap
def test_a_read_only_home(tmp_path):
    assert "Read-only file system" in mishaps.read_only_home(tmp_path)


@pytest.mark.parametrize("mishap", [mishaps.truncated_database, mishaps.truncated_log])
def test_a_truncated_file(mishap, tmp_path):
    assert "Cut at 3" in mishap(tmp_path, SEED, 3)


def test_a_clock_that_jumps(tmp_path):
    assert "nothing was lost" in mishaps.jumping_clock(tmp_path)


@pytest.mark.servers
def test_postgresql_crashes_under_load(tmp_path):
    with Cluster() as cluster:
        config = f'storage = "postgres"\nplugins.postgres.url = "{cluster.url}"'
        assert "was there once" in mishaps.restarted_postgres(tmp_path, config, cluster.crash, 1)


def test_each_limit_is_refused_under_a_memory_cap(tmp_path):
    refusals = limits.refusals(tmp_path)

    assert refusals.keys() == limits.OVER_THE_LIMIT.keys()
    assert [words for _, words in refusals.values() if not re.search(r"\d", words)] == []
