"""The relevance test's numbers, as contrib/benchmarks/tune_relevance.py fits them."""

# For an embedder that gives vectors for words too, only for whole texts, or none.
WEIGHTS: dict[str, dict[str, float]] = {
    "words": {
        "meaning": 0.79,
        "words": 0.85,
        "rarity": 1.13,
        "identifier": 2.13,
        "chatter": -0.86,
        "topic": 5.55,
        "length": -0.05,
    },
    "sentences": {
        "meaning": 0.99,
        "rarity": 2.02,
        "identifier": 1.78,
        "chatter": -0.93,
        "topic": 4.83,
        "unknown": -0.71,
    },
    "keywords": {
        "shared": 3.91,
        "rarity": 2.03,
        "identifier": 1.0,
        "chatter": -0.91,
        "topic": 3.3,
        "unknown": -1.3,
        "length": -0.21,
    },
}

# The weighted sum that a memory must reach among this many.
SIZES = (36, 300, 2500, 100_000)
BARS: dict[str, tuple[float, ...]] = {
    "words": (8.8, 10.9, 12.6, 14.9),
    "sentences": (8.2, 10.4, 11.6, 13.9),
    "keywords": (5.4, 8.0, 9.5, 10.3),
}
