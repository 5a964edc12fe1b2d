"""Any plugin can be the distiller."""

import pytest

from bethink import Distiller, Reading, Service, StatedRule, UnavailableError, hookimpl
from tests.helpers.agents import ClaudeCode, in_process

CONFIG = 'enable = ["oracle"]\ndisable = ["grammar"]'


class Oracle:
    """Stands for a remote model."""

    is_fast = False

    def __init__(self):
        self.refuses, self.seen = "", []

    @hookimpl
    def bethink_services(self):
        yield Service(Distiller, lambda: self)

    def read(self, turn, earlier):
        if turn.prompt == self.refuses:
            raise UnavailableError("The model is away")

        self.seen.append((turn.prompt, [each.answer for each in earlier]))
        return Reading([StatedRule(turn.prompt)], 0 if earlier else None, rejects=True)

    def compare(self, rule, earlier):
        return ["unrelated"] * len(earlier)


@pytest.fixture
def oracle():
    return Oracle()


@pytest.fixture
def store(start, oracle):
    return start(CONFIG, plugins={"oracle": oracle})


def test_a_slow_distiller_runs_only_in_the_background_and_reads_each_turn_once(store, oracle):
    agent = ClaudeCode(in_process(store), store.project)
    agent.turn("Paint the shed", "It is red.")
    agent.turn("Green sheds", "It is green.")
    assert oracle.seen == []

    store.settle()
    store.settle()

    assert sorted(oracle.seen) == [("Green sheds", ["It is red."]), ("Paint the shed", [])]
    assert len(store.call("rule.list")["items"]) == 2
    assert "Turned down: It is red." in store.call("context.build", {"query": "red shed"})["text"]


def test_a_turn_that_fails_stays_pending_and_holds_up_no_other(store, oracle):
    agent = ClaudeCode(in_process(store), store.project)
    agent.turn("Paint the shed", "It is red.")
    agent.turn("Green sheds", "It is green.")
    oracle.refuses = "Green sheds"

    with pytest.raises(UnavailableError, match="away"):
        store.settle()
    assert store.call("system.status")["pendingDistilling"] == 1

    oracle.refuses = ""
    store.settle()
    assert store.call("system.status")["pendingDistilling"] == 0


@pytest.mark.parametrize("off", ["grammar", "distilling", "rules"])
def test_turns_are_still_given_with_a_part_switched_off(start, off):
    store = start(f'disable = ["{off}"]')
    ClaudeCode(in_process(store), store.project).turn("Fix the login", "It keeps the query now.")

    assert "keeps the query" in ClaudeCode(in_process(store), store.project, "later").start()
