"""How a prompt is read as a reply to the last answer."""

import pytest

from bethink.contracts.distilling import Exchange
from bethink_plugins.agents.grammar.distiller import GrammarDistiller
from bethink_support.agents.conversation import asks_where_we_were, is_chore

FIX = Exchange("The worker test is flaky", "I added a sleep before the assertion.", "Changed: t.py")
OFFER = Exchange("Where do sessions go?", "1. Redis, shared.\n2. Cookies, stateless.")


def read(prompt, before):
    return GrammarDistiller().read(Exchange(prompt, "Done."), [before])


@pytest.mark.parametrize(
    "prompt",
    [
        "a sleep is not a fix",
        "that's a band-aid",
        "this only masks the problem",
        "take the sleep out",
        "why did you add a sleep? use an event",
        "use an Event, not a sleep",
        "can you do it without the sleep?",
        "hmm I don't think that's right",
        "thats wrong",
        "please revert",
        "try a different approach",
        "Thanks, but no. Use a barrier",
        "Sleeps make the suite slow. Don't do that.",
        "Nein, kein sleep",
        "\u4e0d\u5bf9",
    ],
)
def test_these_turn_an_answer_down(prompt):
    assert read(prompt, FIX).rejects


@pytest.mark.parametrize(
    "prompt",
    [
        "no need to run the tests",
        "not sure I follow, why does it work?",
        "don't forget the changelog",
        "don't commit yet",
        "wait for CI then merge",
        "actually, also add a test",
        "stop the server",
        "looks good, but add a comment",
        "revert the readme change from yesterday",
        "great, no errors now",
        "no, that's all",
        "we don't need docs for this",
        "Right, it waits. But I was curious how the assertion works",
    ],
)
def test_these_leave_it_standing(prompt):
    assert not read(prompt, FIX).rejects


@pytest.mark.parametrize(
    ("prompt", "before"),
    [
        ("do 1 and 2", OFFER),
        ("close issue #2", OFFER),
        ("plan a migration", OFFER),
        ("First, update the docs", OFFER),
        ("1. yes\n2. no", OFFER),
        ("do 1", Exchange("Add a limiter", "Next steps:\n1. Add a header\n2. Add tests")),
    ],
)
def test_these_take_no_option(prompt, before):
    assert read(prompt, before).option is None


@pytest.mark.parametrize(
    ("prompt", "asks"),
    [
        ("Where were we? I forgot", True),
        ("hi! where did we leave things?", True),
        ("remind me what we were doing", True),
        ("what was I working on last week?", True),
        ("let's continue from last time", True),
        ("give me a recap", True),
        ("where do things stand?", True),
        ("make the parser resume where we stopped reading", False),
        ("in the retry loop, what's next?", False),
    ],
)
def test_asking_where_we_were(prompt, asks):
    assert asks_where_we_were(prompt) == asks


@pytest.mark.parametrize("prompt", ["push it and open a pr", "commit with a good message"])
def test_chores(prompt):
    assert is_chore(prompt)
    assert not is_chore(f"{prompt} that explains the rounding")
