"""The relevance test's numbers, as contrib/benchmarks/tune_relevance.py fits them."""

# For an embedder that gives vectors for words too, only for whole texts, or none.
WEIGHTS: dict[str, dict[str, float]] = {
    "words": {
        "meaning": 0.75,
        "words": 0.79,
        "rarity": 1.47,
        "chatter": -0.81,
        "topic": 5.33,
        "length": -0.07,
    },
    "sentences": {
        "meaning": 0.97,
        "rarity": 2.23,
        "chatter": -0.94,
        "topic": 4.58,
        "unknown": -0.58,
    },
    "keywords": {
        "shared": 4.0,
        "rarity": 2.16,
        "chatter": -0.89,
        "topic": 2.77,
        "unknown": -1.24,
        "length": -0.21,
    },
}

# The weighted sum that a memory must reach among this many.
SIZES = (36, 300, 2500, 100_000)
BARS: dict[str, tuple[float, ...]] = {
    "words": (9.0, 10.6, 11.9, 13.6),
    "sentences": (8.3, 10.2, 11.2, 12.9),
    "keywords": (5.2, 7.7, 8.9, 9.5),
}
