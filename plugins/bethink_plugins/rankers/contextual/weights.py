"""The ranker's weights for each kind of embedder, as contrib/benchmarks/tune.py fits them."""

from bethink import Corpus

# No data set says what is important. This much settles a close call, and no clear one.
_IMPORTANCE = 0.8

WEIGHTS: dict[str, dict[str, float]] = {
    "words": {
        "keywords": 2.8,
        "meaning": 0.5,
        "words": 7.2,
        "topic": 2.9,
        "author": 2.5,
        "date": 4.2,
        "when": 2.2,
        "context": 7.1,
        "reply": 0.7,
        "session": 0.5,
        "statement": 1.0,
        "importance": _IMPORTANCE,
    },
    "sentences": {
        "keywords": 4.6,
        "meaning": 1.1,
        "topic": 2.7,
        "author": 2.4,
        "date": 4.3,
        "when": 2.4,
        "context": 4.9,
        "reply": 1.5,
        "session": 1.3,
        "statement": 1.6,
        "importance": _IMPORTANCE,
    },
    "keywords": {
        "keywords": 6.1,
        "meaning": 0.7,
        "author": 2.8,
        "date": 4.5,
        "when": 2.3,
        "context": 5.4,
        "reply": 1.6,
        "session": 1.4,
        "statement": 1.1,
        "importance": _IMPORTANCE,
    },
}


def mode_of(corpus: Corpus) -> str:
    """What the embedder gives: vectors for words too, only for whole texts, or none."""
    if corpus.query_vector is None:
        return "keywords"

    return "sentences" if corpus.word_weights is None else "words"
