from datetime import timedelta

import pytest

from bethink import ConfigError
from tests.helpers.embedders import SentencesOnly
from tests.helpers.hits import capture_all, contents, ids

BACKGROUND = [
    "Prices are integer cents",
    "The standup is at nine",
    "Releases go out on Tuesdays",
    "The login page fetches every avatar one by one",
    "Logs are kept in the archive bucket",
    "The mobile app is built with Kotlin",
]


@pytest.fixture(params=["words", "sentences", "keywords"])
def any_store(request, start, embedder):
    """A store for each kind of embedder."""
    plugins = {"onnx": SentencesOnly(embedder)} if request.param == "sentences" else {}
    store = start('embedder = "none"' if request.param == "keywords" else "", plugins=plugins)
    capture_all(store, BACKGROUND)
    return store


@pytest.mark.parametrize(
    ("earlier", "later", "query"),
    [
        (
            "The gateway timeout is 30 seconds",
            "The gateway timeout is 60 seconds",
            "gateway timeout",
        ),
        (
            "The gateway timeout is 60 seconds",
            "The gateway timeout is 30 seconds",
            "gateway timeout",
        ),
        ("We deploy the shop to Heroku", "We now deploy the shop to Render", "where do we deploy?"),
        ("Indent Python with tabs", "Indent Python with spaces", "how do we indent?"),
    ],
)
def test_of_two_near_identical_statements_the_later_is_first(any_store, earlier, later, query):
    capture_all(any_store, [earlier, later])
    hits = any_store.recall(query)

    assert contents(hits)[:2] == [later, earlier]
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_later_goes_by_timestamp_and_not_by_order_of_capture(any_store):
    new = any_store.remember("The pool holds 20 connections", timestamp="2025-06-01T00:00:00Z")
    old = any_store.remember("The pool holds 10 connections", timestamp="2025-01-01T00:00:00Z")

    assert ids(any_store.recall("how many connections are in the pool?"))[:2] == [new.id, old.id]


def test_asking_for_the_earlier_value_finds_it_first(any_store):
    old, _ = capture_all(any_store, [f"The gateway timeout is {n} seconds" for n in (30, 60)])

    assert any_store.recall("gateway timeout 30")[0].id == old


def test_a_date_in_the_query_chooses_between_like_memories(any_store, fake_clock):
    def outage(cause, days_ago):
        time = fake_clock.now() - timedelta(days_ago)
        return any_store.remember(f"The outage came from {cause}", timestamp=time).id

    march, last_week, today = outage("a full disk", 305), outage("DNS", 8), outage("a bad push", 0)

    assert any_store.recall("the outage in March")[0].id == march
    assert any_store.recall("the outage last week")[0].id == last_week
    assert any_store.recall("today's outage")[0].id == today


def test_importance_chooses_between_like_memories(any_store):
    linter = any_store.remember("Before a push, run the strict linter", importance=95).id
    tests = any_store.remember("Run the unit tests before any push").id
    assert any_store.recall("what to run before a push")[0].id == linter

    any_store.update(linter, importance=5)
    assert any_store.recall("what to run before a push")[0].id == tests


def test_neither_date_nor_importance_buries_an_exact_match(any_store, fake_clock):
    exact = any_store.remember(
        "ERR_SSL_PROTOCOL came from the proxy", timestamp="2024-01-01T00:00:00Z", importance=0
    )
    recent = (fake_clock.now() - timedelta(8)).isoformat()
    chores = [f"Fixed an error in the {part}" for part in ("cart", "SSL docs", "mailer", "menu")]
    capture_all(any_store, chores, timestamp=recent, importance=100)

    assert any_store.recall("ERR_SSL_PROTOCOL last week")[0].id == exact.id


def test_the_author_whom_a_query_names_comes_first(any_store):
    wanted = any_store.remember("I prefer a dark editor theme", author="builder").id
    any_store.remember("My favourite editor theme is a light one", author="reviewer")

    assert any_store.recall("which editor theme does the builder like?")[0].id == wanted


def test_an_answer_is_found_by_the_words_of_its_question(any_store):
    turns = [
        "How was your weekend?",
        "Quiet, I mostly slept",
        "What did you name the puppy?",
        "Biscuit, after my grandmother's baking",
        "Is the puppy house-trained?",
        "Not yet",
    ]
    capture_all(any_store, turns, sessionId="chat")

    assert turns[3] in contents(any_store.recall("what is the puppy's name?", limit=3))


def test_one_threshold_tells_a_hit_from_nothing_relevant(any_store):
    def best(query):
        return max((hit.score for hit in any_store.recall(query)), default=0)

    related = ["when is the standup?", "where are logs kept?", "kotlin"]
    unrelated = ["who painted the Mona Lisa?", "thanks, that is all", "a page of pasta recipes"]

    assert min(map(best, related)) > 0.5 > max(map(best, unrelated))


def test_a_good_hit_does_not_lift_the_scores_of_unrelated_ones(any_store):
    any_store.remember("The request timeout is 30 seconds")
    first, *others = any_store.recall("request timeout")

    assert first.score > 0.9
    assert [hit.content for hit in others if hit.score >= 0.5] == []


def test_the_explained_shares_add_up_to_the_score(any_store):
    capture_all(any_store, [f"The gateway timeout is {n} seconds" for n in (30, 60)], importance=20)
    hits = any_store.recall("gateway timeout today", explain=True)

    assert hits[0].signals["keywords"] > 0 > hits[0].signals["importance"]
    for hit in hits:
        assert sum(hit.signals.values()) == pytest.approx(hit.score, abs=0.001)
        assert max(map(abs, hit.signals.values())) <= 2


def test_an_embedder_without_word_vectors_finds_by_meaning(start, embedder):
    store = start(plugins={"onnx": SentencesOnly(embedder)})
    capture_all(store, BACKGROUND)

    assert store.recall("how do we represent money?")[0].content == BACKGROUND[0]


def test_a_paraphrase_finds_the_fact_that_ends_a_long_note(store):
    minutes = "\n\n".join(f"Item {n}: the committee reviewed the budget." for n in range(300))
    id = store.remember(f"{minutes}\n\nOur physician recommends swimming for back pain.").id
    capture_all(store, BACKGROUND)
    store.settle()

    hit = store.recall("what exercise did the doctor suggest?")[0]

    assert hit.id == id
    assert hit.content.endswith("swimming for back pain.")


def test_a_signal_can_be_switched_off(start):
    store = start("[plugins.contextual.emphasis]\nkeywords = 0")
    capture_all(store, BACKGROUND)

    assert set(store.recall("cents", explain=True)[0].signals) & {"keywords", "words"} == {"words"}


def test_a_misspelt_signal_is_named(start):
    with pytest.raises(ConfigError, match=r"no signal keyword; did you mean keywords\?"):
        start("[plugins.contextual.emphasis]\nkeyword = 0")


def test_a_long_memory_with_all_the_words_is_not_lost_among_short_ones_with_some(start):
    store = start('embedder = "none"')
    files = " ".join(f"src/module{number}.py" for number in range(30))
    long = f"Allow a backslash in the identifiers of marker expressions. Files: {files}"
    short = [f"A backslash in identifiers, part {number}" for number in range(60)]
    others = [f"{word} {number}" for word in ("marker", "expressions") for number in range(60)]
    capture_all(store, [long, *short, *others])

    assert store.search("backslash identifiers marker expressions").items[0].content == long
