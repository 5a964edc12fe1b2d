"""A search with a deadline, as a prompt's is, while the model is busy."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bethink import Embedder
from bethink_plugins.memory.search import meaning
from bethink_support import background
from tests.helpers.waiting import HANG_SECONDS

FACT = "Prices are integer cents"


@pytest.fixture
def stall(store, monkeypatch):
    """Holds up one method of the model until the test ends, and takes the patience for it away."""
    model = store.host.use(Embedder).model()
    released = threading.Event()
    helpers = ThreadPoolExecutor()
    monkeypatch.setattr(background, "_helpers", lambda process: helpers)

    def stall(method, share):
        original = getattr(model, method)

        def stalled(texts):
            assert threading.current_thread() is not threading.main_thread(), "the search waited"
            released.wait()
            return original(texts)

        monkeypatch.setattr(model, method, stalled)
        monkeypatch.setattr(meaning, share, 0)

    yield stall

    released.set()
    helpers.shutdown()


def search_in_time(store, query):
    page = store.as_caller(deadline=time.monotonic() + HANG_SECONDS).search(query)
    return [hit.content for hit in page.items], page.warnings


def test_with_a_backlog_it_answers_from_what_is_indexed(store, stall):
    store.remember(FACT)
    store.settle()
    store.remember("Cats purr")
    stall("embed", "BACKLOG_SHARE")

    by_meaning, warnings = search_in_time(store, "money")
    assert by_meaning[0] == FACT
    assert warnings == ["Some memories are not embedded yet, and are found by keyword only"]
    assert search_in_time(store, "cats")[0][0] == "Cats purr"


def test_when_the_query_queues_behind_the_backlog_it_answers_by_keyword(store, stall):
    store.remember(FACT)
    store.settle()
    stall("embed_query", "_QUERY_SHARE")

    warning = "Searched by keyword only. The model did not answer in time"
    assert search_in_time(store, "cents") == ([FACT], [warning])


def test_with_time_to_spare_it_finds_by_meaning_what_was_just_stored(store):
    store.remember(FACT)

    assert search_in_time(store, "money") == ([FACT], [])
