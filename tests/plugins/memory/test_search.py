import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bethink import TextIndex
from tests.helpers.hits import capture_all, contents, ids

WITHOUT_MODEL = "[plugins.onnx]\nmodel = './absent'"


def test_a_memory_is_found_by_meaning_at_once(store):
    capture_all(
        store, ["Prices are integer cents", "The standup is at nine", "We deploy on Tuesday"]
    )
    found = store.search("how do we represent money?")

    assert found.items[0].content == "Prices are integer cents"
    assert 1 >= found.items[0].score > found.items[1].score >= 0
    assert found.warnings == []


@pytest.mark.parametrize(
    "fields",
    [
        {"key": "wombat-rule"},
        {"summary": "About the wombat"},
        {"value": {"animals": ["wombat"]}},
        {"tags": ["wombat"]},
        {"event_type": "wombat_sighting"},
    ],
    ids=str,
)
def test_keywords_cover_every_text_field(start, fields):
    store = start(WITHOUT_MODEL)
    store.remember("Another memory")
    id = store.remember("This memory", **fields).id

    assert ids(store.recall("wombat")) == [id]


@pytest.mark.parametrize(
    ("section", "vector_share"),
    [("", 0.7), ("[plugins.weighted]\nvector_weight = 1\nkeyword_weight = 3", 0.25)],
)
def test_the_weighted_ranker_mixes_cosine_and_bm25(start, embedder, section, vector_share):
    store = start(f'ranker = "weighted"\n{section}')
    store.remember("Prices are integer cents")
    [hit] = store.recall("cents", explain=True)

    model = embedder.model()
    cosine = model.embed_query("cents").vector @ model.embed([hit.content])[0].vector
    expected = {"meaning": vector_share * cosine, "keywords": 1 - vector_share}

    assert hit.signals == pytest.approx(expected, abs=0.01)
    assert hit.score == pytest.approx(sum(expected.values()), abs=0.01)


def test_a_fact_at_the_end_of_a_long_note_is_found_and_shown(store):
    minutes = "\n\n".join(
        f"Item {n}: the committee reviewed the quarterly budget." for n in range(200)
    )
    id = store.remember(f"{minutes}\n\nThe spare key is hidden under the blue flowerpot.").id
    capture_all(store, ["The standup is at nine", "We deploy on Tuesday"])
    store.settle()

    hit = store.recall("where is the spare key?")[0]

    assert (hit.id, hit.truncated) == (id, True)
    assert hit.content.startswith("\u2026")
    assert hit.content.endswith("under the blue flowerpot.")
    assert len(hit.content) < 2500


def test_a_word_in_a_two_megabyte_paragraph_is_found_before_it_is_embedded(start):
    store = start(WITHOUT_MODEL)
    half = "the committee reviewed the budget and " * 27_000
    store.remember(f"{half} the Zürich wombat escaped {half}")

    [hit] = store.recall("zurich")

    assert "the Zürich wombat escaped" in hit.content
    assert hit.content[0] == hit.content[-1] == "\u2026"


@given(st.text(min_size=1).filter(lambda text: not text.isspace()))
@settings(
    deadline=None, max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
def test_no_query_is_a_syntax_error(store, query):
    store.remember('NEAR("a" b) OR c* -d ^e {f}: AND NOT', key="only")

    assert contents(store.recall(query)) == ['NEAR("a" b) OR c* -d ^e {f}: AND NOT']


@pytest.mark.sql
@pytest.mark.parametrize("long_list", [100, 1500])
def test_of_many_equal_matches_the_latest_are_found_in_whichever_order_they_came(
    start, monkeypatch, long_list
):
    monkeypatch.setattr("bethink_plugins.memory.search.candidates._NARROW_FILTER", long_list)
    store = start('embedder = "none"')
    items = [
        {"eventType": "note", "content": f"Retry limit {year}", "timestamp": f"{year}-01-01"}
        for year in range(2020, 1900, -1)
    ]
    store.call("memory.captureBatch", {"items": items})

    assert store.recall("retry limit")[0].content == "Retry limit 2020"


@pytest.mark.sql
def test_a_narrow_filter_costs_no_walk_through_the_whole_keyword_index(start, monkeypatch):
    store = start('embedder = "none"')
    for content in ["Retry the upload", "Retrying has a limit", "Cats purr"]:
        store.remember(content, tags=["few"])
    store.remember("Retry limit")
    monkeypatch.delattr(type(store.host.use(TextIndex)), "postings")

    found = store.recall("retry limit", filters={"tags": ["few"]})

    assert contents(found) == ["Retrying has a limit", "Retry the upload"]
    assert store.recall("retry limit", filters={"tags": ["none"]}) == []
