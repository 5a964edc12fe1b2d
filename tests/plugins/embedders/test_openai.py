import json
from datetime import timedelta
from email.utils import format_datetime

import pytest

from bethink import Embedder, UnavailableError
from tests.helpers.endpoint import KEY
from tests.helpers.hits import capture_all, contents
from tests.helpers.processes import free_port
from tests.helpers.waiting import eventually

FACT = "Prices are integer cents"


@pytest.fixture
def store(start, endpoint):
    store = start(endpoint.config())
    store.remember(FACT)
    store.settle()
    endpoint.requests.clear()
    return store


@pytest.fixture
def model(store):
    return store.host.use(Embedder).model()


def state(store):
    return store.call("system.status")["embedder"]["state"]


def test_requests_are_batched_and_carry_the_settings(start, endpoint):
    config = endpoint.config(
        batch_size=4, dimensions=384, query_prefix="q: ", document_prefix="d: "
    )
    model = start(config).host.use(Embedder).model()
    endpoint.requests.clear()

    model.embed(list("abcdef"))
    model.embed_query("why")
    model.embed_query("why")

    assert [seen.body for seen in endpoint.requests] == [
        {"model": "mini", "dimensions": 384, "input": texts}
        for texts in (["d: a", "d: b", "d: c", "d: d"], ["d: e", "d: f"], ["q: why"])
    ]
    assert {seen.authorization for seen in endpoint.requests} == {f"Bearer {KEY}"}


def test_passing_failures_are_retried_as_late_as_the_endpoint_asks(model, endpoint):
    endpoint.scripted = [(429, {"Retry-After": "1"}, "slow down"), (502, {}, "bad gateway")]

    assert len(model.embed(["text"])) == 1
    first, second, _ = endpoint.requests
    assert second.at - first.at >= 1


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_a_long_pause_is_kept_while_keywords_answer(store, endpoint, fake_clock, form):
    date = format_datetime(fake_clock.now() + timedelta(seconds=90), usegmt=True)
    endpoint.scripted = [(429, {"Retry-After": date if form == "date" else "90"}, "quota")]
    store.remember("Cats purr")

    for seconds in (0, 89):
        fake_clock.advance(seconds=seconds)
        found = store.search("cats")
        assert contents(found.items) == ["Cats purr"]
        assert "asks for a pause of 90 s" in found.warnings[0]

    assert (len(endpoint.requests), state(store)) == (1, "throttled")

    fake_clock.advance(seconds=2)
    assert store.recall("kitten")[0].content == "Cats purr"
    assert state(store) == "ready"


def test_retries_come_to_an_end(model, endpoint):
    endpoint.scripted = [(500, {}, "out of memory")] * 9

    with pytest.raises(UnavailableError, match="HTTP 500: out of memory"):
        model.embed(["text"])

    assert len(endpoint.requests) == 4


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ((401, {}, f"Incorrect API key: {KEY}"), "HTTP 401: Incorrect API key: ***"),
        ((404, {}, "no such model"), "HTTP 404: no such model"),
        ((307, {"Location": "/v1/embeddings"}, ""), "HTTP 307"),
        ((200, {}, "<html>Sign in</html>"), "its answer holds no embeddings"),
        ((200, {}, '{"data": []}'), "it gave 0 embeddings for 1 texts"),
        ((200, {}, '{"data": [{"embedding": [1, 2]}]}'), "no longer 384 wide"),
        ((400, {}, "too long"), "refused the query (HTTP 400: too long)"),
    ],
)
def test_a_lasting_failure_is_named_and_not_retried(store, endpoint, answer, reason):
    endpoint.scripted = [answer]

    found = store.search("cents")

    assert contents(found.items) == [FACT]
    assert reason in found.warnings[0]
    assert len(endpoint.requests) == 1
    assert KEY not in json.dumps([store.call("system.status"), store.call("system.config")])


def test_an_endpoint_that_never_answers_times_out(start, endpoint):
    store = start(endpoint.config(timeout_seconds=0.2))
    endpoint.answering.clear()
    store.remember(FACT)

    assert contents(store.recall("cents")) == [FACT]
    assert eventually(lambda: state(store) == "unavailable")
    assert "no answer in 0.2 s" in store.search("cents").warnings[0]


def test_an_unreachable_endpoint_gets_one_sentence_without_its_password(start, endpoint):
    url = f"http://me:hunter2@127.0.0.1:{free_port()}/v1"
    store = start(endpoint.config(url=url, retries=0))
    store.remember(FACT)

    [warning] = store.search("cents").warnings

    assert "check that it runs" in warning
    assert "hunter2" not in warning


def test_a_text_that_the_endpoint_refuses_holds_up_no_other(store, endpoint, monkeypatch):
    answer = endpoint.answer
    refusal = 400, {}, "cannot read this"
    monkeypatch.setattr(endpoint, "answer", lambda b: refusal if "bad" in b["input"] else answer(b))

    capture_all(store, ["Cats purr", "bad", "Dogs bark"])
    store.settle()

    assert store.call("system.status")["failedEmbeddings"] == 1
    assert store.recall("kitten")[0].content == "Cats purr"


def test_another_model_under_the_same_name_is_noticed_after_an_outage(store, endpoint, fake_clock):
    before = store.recall("money")[0].score
    endpoint.scripted = [(404, {}, "pulling another model")]
    assert store.search("cents").warnings

    endpoint.transform = lambda vector: -vector
    fake_clock.advance(seconds=6)
    store.run_task("memory.model")

    assert store.stats().pending_embeddings == 1
    assert store.recall("money")[0].score == pytest.approx(before, abs=0.01)


def test_an_endpoint_that_refuses_every_text_is_unavailable(store, endpoint):
    endpoint.scripted = [(400, {}, "this is no embedding model")] * 99
    capture_all(store, ["Cats purr", "Dogs bark"])

    with pytest.raises(UnavailableError, match="this is no embedding model"):
        store.run_task("memory.index")

    assert (state(store), len(endpoint.requests)) == ("unavailable", 2)


def test_a_query_string_in_the_url_is_kept(start, endpoint):
    url = f"http://127.0.0.1:{endpoint.server_port}/v1?version=1"

    assert start(endpoint.config(url=url)).host.use(Embedder).model().dimensions == 384
