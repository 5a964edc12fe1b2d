"""What a search and a capture do in two threads at once."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bethink import Embedder, StorageError, TextIndex
from bethink_plugins.memory.indexing.term_sets import pack_terms
from bethink_plugins.memory.search.term_matching import resemblances
from bethink_support.terms import STOP_TERMS
from tests.helpers.hits import capture_all, contents
from tests.helpers.waiting import HANG_SECONDS

FACT = "Prices are stored as integer cents in the ledger"
LONG_QUERY = (
    "why does the nightly invoice export round prices wrongly for wombat subscriptions although"
    " the ledger keeps cents and the billing worker retries every failed payment three times"
)


def test_keywords_are_read_while_the_query_is_embedded(store, monkeypatch):
    store.remember(FACT)
    store.settle()
    model, index = store.host.use(Embedder).model(), store.host.use(TextIndex)
    embed, postings, read = model.embed_query, index.postings, threading.Event()

    monkeypatch.setattr(model, "embed_query", lambda text: read.wait(HANG_SECONDS) and embed(text))
    monkeypatch.setattr(index, "postings", lambda *asked: read.set() or postings(*asked))

    found = store.search("money in the ledger")
    assert (contents(found.items), found.warnings) == ([FACT], [])


def test_a_query_is_embedded_once_when_the_spaces_are_those_of_the_last_search(store, embedded):
    store.remember(FACT)
    store.search("cents")
    store.search("money")

    assert embedded == ["cents", "money"]


def test_the_spaces_of_the_last_search_change_no_answer(start):
    store = start()
    capture_all(store, [FACT, "The invoice export runs nightly"])
    store.search("cents")
    for number in range(5):
        store.remember(f"Wombat subscriptions {number} retry a failed payment", scope="global")
    store.settle()

    guessed = store.search(LONG_QUERY, explain=True)
    store.close()

    assert len(guessed.items) == 7
    assert guessed == start().search(LONG_QUERY, explain=True)


def test_a_capture_is_kept_if_the_search_for_similar_memories_fails(store, monkeypatch):
    def fail(*asked):
        raise StorageError("the index is damaged")

    monkeypatch.setattr(store.host.use(TextIndex), "postings", fail)
    captured = store.remember(FACT)

    assert captured.warnings == ["Could not look for similar memories: the index is damaged"]
    assert store.get(captured.id).content == FACT


def test_similar_memories_are_judged_by_their_content_and_exclude_what_is_replaced(store):
    tags = [f"label{number}" for number in range(20)]
    tagged, replaced = store.remember(FACT, tags=tags).id, store.remember(FACT).id
    store.remember("Unrelated", tags=FACT.lower().split())

    captured = store.remember(f"{FACT} today", supersedes=replaced)

    assert [each.id for each in captured.similar] == [tagged]


def test_an_item_of_a_batch_sees_a_space_that_an_earlier_item_made(store):
    items = [
        {"eventType": "note", "content": "First"},
        {"eventType": "note", "content": "Tabs", "key": "indent", "scope": "global"},
        {"eventType": "note", "content": "Spaces", "supersedes": "indent"},
    ]
    _, old, new = store.call("memory.captureBatch", {"items": items})["items"]

    assert store.get(old["id"]).superseded_by == new["id"]


@given(st.lists(st.sets(st.sampled_from(["the", "of", *"bcfghjk"]), min_size=1), min_size=2))
def test_resemblance_is_the_share_of_terms_in_common(documents):
    shares = resemblances([pack_terms(dict.fromkeys(terms, 1)) for terms in documents])
    first, second = (terms - STOP_TERMS for terms in documents[:2])

    expected = 2 * len(first & second) / max(len(first) + len(second), 1)
    assert shares[0, 1] == shares[1, 0] == pytest.approx(expected)
