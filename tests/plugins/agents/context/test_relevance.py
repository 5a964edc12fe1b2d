"""An agent is told something only when it bears on the prompt."""

import json
from itertools import product
from pathlib import Path

import pytest

from bethink_plugins.memory.indexing import model_guard
from tests.helpers.code import CART, edit
from tests.helpers.embedders import NarrowRange, SentencesOnly
from tests.helpers.hits import capture_all
from tests.helpers.repositories import commit_files, make_repository, write

LANGUAGES = json.loads(
    (Path(__file__).parents[3] / "support/relevance/languages.json").read_text(encoding="utf-8")
)
RELATED = {
    "how do I run the tests?": "Run the tests with make check",
    "where do I work?": "I work at Acme",
    "deploy it": "Deploy from main with fly deploy",
    "which port?": "The port is 8443",
    "create a branch for this": "Branch names start with the ticket's number",
    "hmm can you have a look at why the Stripe webhook was handled twice": (
        "Stripe delivers a webhook more than once, so each handler checks the event's id"
    ),
}
UNRELATED = [
    "fix it up",
    "refactor this function",
    "why is this failing?",
    "what's the weather in Paris?",
    "configure the nginx reverse proxy's timeouts",
    "draw the main character of the comic as a penguin",
]
RETRIES = "The payment gateway bans a client that retries more than three times a minute"


def given(store, prompt):
    return [store.get(id).content for id in store.call("context.inject", {"query": prompt})["ids"]]


def best(store, query):
    return store.call("memory.search", {"query": query, "explain": True})["items"][0]


def latest(store):
    store.call("capture.drain")
    return store.call("session.injections")["items"][0]


@pytest.mark.parametrize(
    ("config", "wrapper"),
    [
        ("", None),
        ("", SentencesOnly),
        ("", NarrowRange),
        ('embedder = "none"', None),
        ('ranker = "weighted"', None),
    ],
)
def test_each_embedder_and_ranker_tells_related_from_unrelated(start, embedder, config, wrapper):
    store = start(config, plugins={"onnx": wrapper(embedder)} if wrapper else {})
    capture_all(store, RELATED.values())

    assert {p: given(store, p) for p in RELATED} == {p: [m] for p, m in RELATED.items()}
    assert [prompt for prompt in UNRELATED if given(store, prompt)] == []


@pytest.mark.parametrize("name", ["Russian", "Greek", "Hebrew", "Chinese", "German"])
def test_a_language_that_the_model_cannot_read(store, name):
    [case] = [case for case in LANGUAGES if case["name"] == name]
    texts = {memory["id"]: memory["content"] for memory in case["memories"]}
    capture_all(store, texts.values())

    for question in case["questions"]:
        got, wanted = given(store, question["query"]), [texts[id] for id in question["evidence"]]
        assert set(got) & set(wanted) if wanted else not got, question["query"]


def test_a_model_is_measured_once_and_again_when_it_is_replaced(start, embedder, monkeypatch):
    measured, calibrate = [], model_guard.calibrate
    monkeypatch.setattr(model_guard, "calibrate", lambda m: measured.append(m) or calibrate(m))

    for plugins, times in [({}, 1), ({}, 1), ({"onnx": NarrowRange(embedder)}, 2)]:
        with start(plugins=plugins) as store:
            store.remember(RETRIES, key="retries")
            store.settle()
            assert (given(store, "who painted the Mona Lisa?"), len(measured)) == ([], times)


class TestAsTheStoreGrows:
    QUERY = "retry the failed payment"

    def others(self, count):
        words = product("north south east west".split(), "oak elm ash fir yew".split(), range(20))
        return [f"Plot {n} has a {side} {tree}" for side, tree, n in words][:count]

    def test_more_notes_raise_the_bar(self, store):
        store.remember(RETRIES)
        before = best(store, self.QUERY)["relevance"]
        capture_all(store, self.others(400))
        store.settle()

        assert best(store, self.QUERY)["relevance"] < before - 0.05

    @pytest.mark.sql
    def test_history_does_not_drown_a_note(self, store):
        store.remember(RETRIES)
        before = best(store, self.QUERY)["relevance"]
        capture_all(store, self.others(200), eventType="commit")
        store.settle()

        assert best(store, self.QUERY)["relevance"] == pytest.approx(before, abs=0.02)

    def test_a_brief_prompt_still_gets_the_turn_that_it_names(self, store):
        turn = (
            "Asked: Marketing says that several campaign links in the newsletter are dead.\n"
            "Concluded: An ampersand now becomes the word and in slugify, as the old URLs had it."
        )
        capture_all(store, [turn, *self.others(400)], eventType="turn")
        store.settle()

        assert given(store, "what did we decide about slugify?") == [turn]
        assert given(store, "fix the oak") == []

    def test_a_query_without_a_topic_scores_low_even_word_for_word(self, store):
        capture_all(store, ["Refactor this function", "Refactor the function that parses dates"])

        assert max(hit.score for hit in store.recall("refactor this function")) < 0.5


class TestFollowUps:
    @pytest.fixture(autouse=True)
    def _stored(self, store):
        store.remember(RETRIES)

    def working(self, claude, session="session-1"):
        agent = claude(session)
        assert agent.prompt("Why did the nightly job stop?") == ""
        agent.answer("The payment gateway refused the client, which retries ten times a minute.")
        return agent

    @pytest.mark.parametrize("prompt", ["fix it up", "yes", "lgtm", "ok, go with option 2"])
    def test_one_is_about_the_sessions_last_turn(self, store, claude, prompt):
        assert RETRIES in self.working(claude).prompt(prompt)
        assert "last turn" in latest(store)["given"][0]["evidence"][0]
        assert latest(store)["heldBack"] is None

    def test_another_sessions_work_is_not_its_topic(self, claude):
        self.working(claude, "other")

        assert claude().prompt("fix it up") == ""

    @pytest.mark.parametrize("prompt", ["thanks!", "no", "commit it"])
    def test_what_does_not_go_on_with_the_work_gets_nothing(self, claude, prompt):
        assert self.working(claude).prompt(prompt) == ""


class TestNoContent:
    def read(self, store):
        return store.call("context.inject", {"files": ["src/cart.py"]})["text"]

    def test_a_file_gets_the_newest_commit_that_gives_a_reason(self, store):
        make_repository(store.project, commits=0)
        reasons = [f"Round {way} in totals\n\nThe tax office wants it." for way in ("down", "up")]
        for n, message in enumerate(["Add modules", *reasons, "Sort cart items", "hm, wording"]):
            commit_files(store.project, {"src/cart.py": f"x = {n}\n"}, message)
        store.call("git.indexCommits")

        text = self.read(store)

        assert (text.count("###"), "Round up" in text) == (1, True)

    @pytest.mark.parametrize("kind", ["commit", "note", "turn"])
    @pytest.mark.parametrize("text", ["Add modules", "Asked: commit it", "fix typo"])
    def test_a_scrap_is_given_neither_for_its_file_nor_for_its_words(self, store, kind, text):
        write(store.project, {"src/cart.py": CART})
        store.remember(text, event_type=kind, files=["src/cart.py"])

        assert (self.read(store), given(store, text)) == ("", [])

    @pytest.mark.parametrize("text", ["Update cart.py", "fix(cart): typo", "Run black formatter"])
    def test_a_commit_that_only_names_a_file_or_a_tool_says_nothing(self, store, text):
        write(store.project, {"src/cart.py": CART})
        store.remember(text, event_type="commit", files=["src/cart.py"])

        assert (self.read(store), given(store, text)) == ("", [])

    def test_a_chore_does_not_bring_its_thread(self, store, claude):
        agent = claude("earlier")
        agent.turn("Celery or RQ for the jobs?", "RQ, as Redis is already there.")
        agent.turn("commit it", "Committed.")

        assert claude("later").prompt("what was the last commit?") == ""

    def test_a_chore_in_another_language_is_not_given(self, claude):
        claude("earlier").turn("закоммить это", "Готово, закоммитил.")

        assert claude("later").prompt("закоммить это") == ""

    @pytest.mark.parametrize("text", ["Use pnpm", "Never merge", "Keep it simple", "Generated"])
    def test_a_short_note_that_says_something_is_given(self, store, text):
        write(store.project, {"src/cart.py": CART})
        store.remember(text, files=["src/cart.py"])

        assert text in self.read(store)

    def test_a_chore_that_touched_the_file_is_not_given_for_it(self, store, claude):
        agent = claude("earlier")
        agent.prompt("commit it")
        agent.write("src/cart.py")
        agent.answer("Committed as 4f2a1c9.")
        store.call("capture.drain")

        assert store.list(filters={"files": ["src/cart.py"], "eventType": "turn"}).items
        assert self.read(store) == ""


def test_a_chore_gets_a_note_and_no_history(store, claude):
    store.remember("Run the tests with make check")
    claude("earlier").turn("run the tests of the parser", "I ran the tests, and the lexer's fail.")

    assert given(store, "run the tests") == ["Run the tests with make check"]


def test_a_note_on_an_error_is_not_given_for_one_that_names_something_else(store):
    store.remember("If you see No module named 'cv2', install opencv-python-headless")

    def given_for(module):
        error = f"ModuleNotFoundError: No module named '{module}'"
        return store.call("context.inject", {"error": error})["ids"]

    assert (len(given_for("cv2")), given_for("requests")) == (1, [])


def test_a_memory_that_is_only_stored_beside_a_match_scores_low(store):
    chat = ["Is it raining?", "Are we done?", "Shall we eat?", "Who is there?"]
    capture_all(
        store, [*chat, "Paginate the orders", "Hash passwords with argon2", "Retry webhooks"]
    )

    first, *others = store.recall("argon2")

    assert first.content == "Hash passwords with argon2"
    assert [hit.content for hit in others if hit.score >= 0.5] == []


def test_a_good_match_comes_without_what_is_only_on_the_same_theme(store):
    capture_all(store, ["Prices are integer cents, never floats", "Cart totals round half up"])

    assert given(store, "Are prices floats or cents?") == ["Prices are integer cents, never floats"]


def test_being_stale_does_not_change_the_relevance(store):
    write(store.project, {"src/cart.py": CART})
    store.remember("Totals are in cents", files=["src/cart.py"])
    fresh = best(store, "is the invoice in euros?")
    edit(store.project, "src/cart.py", "item.cents", "item.euros")
    stale = best(store, "is the invoice in euros?")

    assert stale["score"] < fresh["score"]
    assert stale["relevance"] == fresh["relevance"]


def test_the_evidence_names_the_words_as_they_were_typed(store, claude):
    store.remember(RETRIES)
    claude().prompt("Can you fix the Gateway's retrying?")

    words, similarity = latest(store)["given"][0]["evidence"]

    assert set(words.removeprefix("shares the words ").split(", ")) == {"Gateway's", "retrying"}
    assert similarity.startswith("similarity in meaning 0.")
