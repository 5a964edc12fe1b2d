import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bethink_support.caches import StatCache, memoize
from tests.helpers.waiting import HANG_SECONDS


@pytest.mark.parametrize(
    "cached",
    [lambda work: memoize(work, 1), lambda work: StatCache(lambda: (work(), [])).get],
    ids=["memoize", "StatCache"],
)
def test_a_value_that_many_threads_want_at_once_is_worked_out_once(cached):
    asking, computed = threading.Semaphore(0), []

    def work():
        computed.append(threading.get_ident())
        if len(computed) == 1:
            assert all(asking.acquire(timeout=HANG_SECONDS) for _ in range(5))
        return "value"

    def ask(_):
        asking.release()
        return get()

    get = cached(work)
    with ThreadPoolExecutor(5) as threads:
        assert list(threads.map(ask, range(5))) == ["value"] * 5

    assert len(computed) == 1
