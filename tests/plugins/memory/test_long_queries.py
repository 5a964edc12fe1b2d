"""The model reads only the rarer words of a long query."""

import pytest

from tests.helpers.hits import capture_all

ROUTINE = "Fixed a crash in the release build of the test runner plugin on startup"
RARE = "Wombat subscriptions round invoice totals wrongly after every nightly ledger export"
QUERY = f"{ROUTINE}: {RARE}"


def numbered(text, count):
    return [f"{text} {number}" for number in range(count)]


@pytest.mark.sql
def test_the_words_that_are_common_in_the_store_go_first(store, embedded):
    capture_all(store, [RARE, *numbered(ROUTINE, 5)])
    store.search(QUERY)
    assert {"Wombat", "ledger", "export"} <= (words := set(embedded[-1].split()))
    assert not words & {"runner", "plugin", "startup"}

    capture_all(store, numbered(RARE, 10))
    store.search(QUERY)
    assert {"runner", "plugin", "startup"} <= (words := set(embedded[-1].split()))
    assert not words & {"ledger", "export"}


def test_a_short_query_and_one_that_is_wanted_whole_lose_no_word(store, embedded):
    store.remember(RARE)
    store.search("the rounding of an invoice")
    store.search(QUERY, wholeQuery=True)

    assert embedded == ["the rounding of an invoice", QUERY]


@pytest.mark.parametrize("query", ["of the and " * 20, "?! ... " * 20])
def test_a_long_query_without_a_telling_word_is_answered(store, query):
    store.remember(RARE)

    assert store.search(query).warnings == []


def test_the_model_counts_for_less_if_it_has_read_only_a_part(store):
    capture_all(store, [QUERY, "Cats purr"])

    def by_keywords(**options):
        [hit, _] = store.search(QUERY, explain=True, **options).items
        return hit.signals["keywords"] / hit.score

    assert by_keywords() > 1.2 * by_keywords(wholeQuery=True)


def test_the_ids_and_times_of_a_pasted_log_leave_room_for_the_question(store, embedded):
    capture_all(store, [RARE, *numbered(ROUTINE, 5)])
    log = [
        f"2026-03-{day}T10:15:{day} req={day * 7_654_321:x} pid {day}07" for day in range(10, 30)
    ]

    store.search("\n".join([*log, "Why are wombat invoice totals wrong?"]))

    assert {"wombat", "invoice", "totals"} <= set(embedded[-1].split())


def test_the_function_words_of_another_language_go_too(store, embedded):
    store.remember(RARE)

    store.search("Warum ist es denn so, dass wir die Rechnung nicht mit dem Export bekommen haben?")

    assert "Rechnung" in (words := set(embedded[-1].split()))
    assert not words & {"ist", "dass", "wir", "nicht"}
