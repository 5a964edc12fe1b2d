import os
from dataclasses import replace
from pathlib import Path

import pytest

from bethink import ConfigError, ForbiddenError
from bethink.contracts.session import EventQueue
from bethink_support.agents.spool import Spool
from bethink_support.files.locks import file_lock
from tests.helpers.agents import ClaudeCode, event_from, turns


@pytest.fixture
def spool(store):
    """It holds the events of one turn."""
    spool = Spool(store.host.home.path)
    agent = ClaudeCode(lambda *sent: spool.add(event_from(*sent)), store.project)
    agent.turn("Which port?", "7411")
    return spool


def test_disabling_sessions_says_that_capture_needs_it(start):
    with pytest.raises(ConfigError, match="Sessions, which is needed by capture"):
        start('disable = ["sessions"]')


def test_the_event_queue_drains_for_a_caller_who_may_write(store, spool):
    queue, caller = store.host.use(EventQueue), store.host.caller()

    with pytest.raises(ForbiddenError):
        queue.drain(replace(caller, scopes=frozenset({"read"})))
    assert spool.waiting()

    queue.drain(caller)
    assert spool.waiting() == []
    assert turns(store) == ["Asked: Which port?\nConcluded: 7411"]


def test_the_spool_is_left_to_the_process_that_holds_its_lock(store, spool):
    waiting = spool.waiting()

    with file_lock(store.host.home.path / "spool.lock"):
        store.run_task("capture.drain")

    assert spool.waiting() == waiting


def test_what_hooks_have_left_is_removed_once_it_is_old(store):
    spool = Spool(store.host.home.path)
    folders = (spool.folder, spool.starts_folder, spool.postponed_folder)
    files = [Path(folder, name) for folder in folders for name in ("old.part", "new.part")]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.touch()
    for file in files[::2]:
        os.utime(file, (0, 0))

    store.run_task("capture.tidy")

    assert list(filter(Path.exists, files)) == files[1::2]
