"""Searches for a hook while the model loads, without ever missing the hook's deadline."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from queue import PriorityQueue

from msgspec.structs import replace

from bethink import Caller, Embedder, Hit, Page, Search
from bethink_plugins.agents.context.judgement import Lead

log = logging.getLogger(__name__)

_WITHOUT_THE_MODEL = "Searched by keyword only, as the model was still loading."
# Kept for wording the answer: with one in hand, with none, and for each other hook that waits.
_SECONDS_TO_DELIVER, _SECONDS_TO_GIVE_UP, _SECONDS_PER_HOOK = 0.2, 0.15, 0.015
_LONGEST_YIELD_SECONDS = 0.5


@dataclass(order=True)
class _WaitingSearch:
    # Of what keywords have found. The model is of most use where that is least.
    relevance: float
    run: Callable[[], Page[Hit]] = field(compare=False)
    outcome: Future[Page[Hit]] = field(compare=False, default_factory=Future)


class WarmUp:
    """The first search by meaning loads the model and reads the vector index, so keywords go first.

    Their answer stands if it is clear, or if that search does not finish in time.
    """

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._is_over = False
        self._waiting: PriorityQueue[_WaitingSearch] = PriorityQueue()
        # Threads that search at once take a third longer in all, so each kind of search queues.
        self._keyword_turn = threading.Lock()
        self._keyword_searches = 0
        self._keywords_done = threading.Condition()
        self._worker = ThreadPoolExecutor(1, "warm-up")

    def search(
        self,
        run: Callable[[Search], Page[Hit]],
        request: Search,
        caller: Caller,
        lead_of: Callable[[list[Hit]], Lead],
    ) -> Page[Hit]:
        state = self._embedder.status().state
        is_cold = state in ("idle", "loading") or (state == "ready" and not self._is_over)
        if caller.deadline is None or not is_cold:
            return run(request)

        self._is_over |= state == "ready"
        with self._turn_for_keywords(caller.deadline):
            early = run(replace(request, keywords_only=True))
        lead = lead_of(early.items)

        spare = partial(self._seconds_to_spare, caller.deadline, lead)
        if spare() > 0 and (state == "ready" or not lead.is_clear):
            self._waiting.put(full := _WaitingSearch(lead.relevance, partial(run, request)))
            self._worker.submit(self._run_next)

            while (seconds := spare()) > 0:  # more, once the queue has become shorter
                if wait([full.outcome], _bounded(seconds)).done:
                    return full.outcome.result()
            if not full.outcome.cancel():
                full.outcome.add_done_callback(_log_failure)

        return Page(items=early.items, warnings=[_WITHOUT_THE_MODEL, *early.warnings])

    def close(self) -> None:
        self._worker.shutdown(wait=False)

    def _seconds_to_spare(self, deadline: float, lead: Lead) -> float:
        kept = _SECONDS_TO_GIVE_UP
        if lead.relevance:
            kept = _SECONDS_TO_DELIVER + _SECONDS_PER_HOOK * max(self._waiting.qsize() - 1, 0)

        return deadline - time.monotonic() - kept

    @contextmanager
    def _turn_for_keywords(self, deadline: float) -> Iterator[None]:
        """It goes ahead anyway after half of its time, as the search before it may be stuck."""
        with self._keywords_done:
            self._keyword_searches += 1
        has_turn = self._keyword_turn.acquire(timeout=_bounded((deadline - time.monotonic()) / 2))

        try:
            yield
        finally:
            if has_turn:
                self._keyword_turn.release()
            with self._keywords_done:
                self._keyword_searches -= 1
                self._keywords_done.notify()

    def _run_next(self) -> None:
        with suppress(Exception):  # the search meets the same failure, and reports it
            self._embedder.model()

        with self._keywords_done:
            self._keywords_done.wait_for(lambda: not self._keyword_searches, _LONGEST_YIELD_SECONDS)

        search = self._waiting.get()
        if search.outcome.set_running_or_notify_cancel():
            try:
                page = search.run()
                self._is_over = self._embedder.status().state == "ready"
                search.outcome.set_result(page)
            except Exception as error:
                search.outcome.set_exception(error)


def _bounded(seconds: float) -> float:
    return min(max(seconds, 0), threading.TIMEOUT_MAX)


def _log_failure(outcome: Future[Page[Hit]]) -> None:
    if error := outcome.exception():
        log.info("A search that its hook had stopped waiting for failed: %s", error)
