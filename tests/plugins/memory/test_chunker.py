from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bethink_plugins.memory.text.chunker import Chunker


@pytest.fixture(scope="module")
def count(embedder):
    return embedder.model().count_tokens


def split(text, count, size=400, overlap=80):
    chunker = Chunker(count, size, overlap)
    passages = [chunker.passage_at(text, 0)]

    while passages[-1].resume_at is not None:
        passages.append(chunker.passage_at(text, passages[-1].resume_at))

    return passages


def check_covers_and_fits(text, passages, count, size):
    assert (passages[0].start, passages[-1].stop) == (0, len(text))
    assert all(a.start < b.start <= a.stop for a, b in pairwise(passages))
    assert max(count(text[passage.start : passage.stop]) for passage in passages) <= size


def test_paragraphs_stay_whole_and_passages_overlap(count):
    text = "\n\n".join(f"Paragraph {n} begins. " + "It goes on a while. " * 8 for n in range(60))
    passages = split(text, count)

    check_covers_and_fits(text, passages, count, 400)
    for first, second in pairwise(passages):
        assert text[: first.stop].endswith("\n\n")
        assert count(text[first.start : first.stop]) > 320
        assert 40 <= count(text[second.start : first.stop]) <= 80


@pytest.mark.parametrize("unit", ["word ", "x", "记忆", "a.b,", "\n"])
def test_one_endless_paragraph_never_exceeds_the_window(count, unit):
    text = unit * (200_000 // len(unit))

    check_covers_and_fits(text, split(text, count), count, 400)


@given(st.text(min_size=1, max_size=600))
@settings(deadline=None)
def test_any_text_is_covered_by_passages_that_fit(count, text):
    check_covers_and_fits(text, split(text, count, 16, 4), count, 16)
