"""Prompts that come before the model has loaded."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bethink import Embedder, EmbedderStatus, Service, hookimpl
from bethink_plugins.agents.context import warm_up
from tests.helpers.agents import ClaudeCode, in_process
from tests.helpers.hits import capture_all
from tests.helpers.waiting import HANG_SECONDS, eventually

PORT = "The staging database listens on port 5433"
RETRY, BACKOFF = (f"Webhook delivery retries {how}" for how in ("five times", "back off slowly"))
UPLOADS = "The proxy cuts off any upload after 60 seconds"

CLEAR = "which port does the staging database listen on?"
CLOSE = "how do webhook delivery retries work?"
BY_MEANING = "why does sending big files through nginx time out after a minute?"


class HeldModel:
    """The real model, which is loading from the first request for it until it is released."""

    def __init__(self, embedder):
        self._embedder = embedder
        self.asked, self.released = threading.Event(), threading.Event()

    @hookimpl
    def bethink_services(self):
        yield Service(Embedder, lambda: self)

    def status(self):
        if self.released.is_set():
            return self._embedder.status()
        return EmbedderStatus(state="loading" if self.asked.is_set() else "idle")

    def model(self):
        self.asked.set()
        assert self.released.wait(HANG_SECONDS)
        return self._embedder.model()


@pytest.fixture
def model(embedder):
    held = HeldModel(embedder)
    yield held
    held.released.set()


@pytest.fixture
def cold(start, model):
    """A store whose memories were embedded by an earlier process."""
    capture_all(earlier := start(), [PORT, RETRY, BACKOFF, UPLOADS])
    earlier.settle()
    earlier.close()
    return start(plugins={"onnx": model})


def ask(store, prompt, session="session-1"):
    return ClaudeCode(in_process(store), store.project, session).prompt(prompt)


def last_note(store):
    return store.call("session.injections")["items"][0]["note"]


def test_a_clear_match_of_keywords_is_given_without_asking_for_the_model(cold, model):
    assert PORT in ask(cold, CLEAR)
    assert not model.asked.is_set()
    assert last_note(cold) == "Searched by keyword only, as the model was still loading."


def test_a_prompt_that_only_meaning_can_answer_waits_for_the_model(cold, model):
    assert cold.recall(BY_MEANING, keywords_only=True, explain=True)[0].relevance < 0.6

    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(ask, cold, BY_MEANING)
        assert model.asked.wait(HANG_SECONDS)

        assert PORT in ask(cold, CLEAR, "another-session")
        model.released.set()
        assert UPLOADS in waiting.result()


def test_close_matches_are_given_by_keyword_if_the_model_comes_too_late(cold, model, monkeypatch):
    def out_of_time(futures, seconds):
        assert model.asked.wait(HANG_SECONDS)
        monkeypatch.setattr(warm_up, "_SECONDS_TO_DELIVER", math.inf)
        return wait(futures, 0)

    wait = warm_up.wait
    monkeypatch.setattr(warm_up, "wait", out_of_time)

    context = ask(cold, CLOSE)

    assert (RETRY in context, BACKOFF in context) == (True, True)
    assert last_note(cold).startswith("Searched by keyword only")


def test_a_prompt_waits_on_if_it_has_time_left_after_all(cold, model, monkeypatch):
    def ends_early(futures, seconds):
        monkeypatch.setattr(warm_up, "wait", wait)
        outcome = wait(futures, 0)
        model.released.set()
        return outcome

    wait = warm_up.wait
    monkeypatch.setattr(warm_up, "wait", ends_early)

    assert RETRY in ask(cold, CLOSE)
    assert last_note(cold) == ""


def test_the_model_serves_first_the_prompt_that_keywords_gave_least(cold, model, monkeypatch):
    waiting, served = [], []

    def noted(futures, seconds):
        waiting.append(future := futures[0])
        future.add_done_callback(served.append)
        return wait(futures, seconds)

    wait = warm_up.wait
    monkeypatch.setattr(warm_up, "wait", noted)

    with ThreadPoolExecutor() as threads:
        close = threads.submit(ask, cold, CLOSE, "one")
        eventually(lambda: len(waiting) == 1)
        by_meaning = threads.submit(ask, cold, BY_MEANING, "two")
        eventually(lambda: len(waiting) == 2)
        model.released.set()

    assert (RETRY in close.result(), UPLOADS in by_meaning.result()) == (True, True)
    eventually(lambda: len(served) == 2)
    assert served == waiting[::-1]


def test_once_the_model_has_loaded_even_a_clear_match_is_judged_by_it(cold, model):
    model.released.set()

    for session in ("first", "second"):
        assert PORT in ask(cold, CLEAR, session)

        latest = cold.call("session.injections")["items"][0]
        assert latest["note"] == ""
        assert latest["given"][0]["evidence"][1].startswith("similarity in meaning")
