"""The relevance test's numbers, as contrib/benchmarks/tune_relevance.py fits them."""

# For an embedder that gives vectors for words too, only for whole texts, or none.
WEIGHTS: dict[str, dict[str, float]] = {
    "words": {"meaning": 0.96, "words": 0.65, "shared": 1.96, "identifier": 1.9, "chatter": -0.85},
    "sentences": {
        "meaning": 1.08,
        "shared": 2.76,
        "identifier": 1.53,
        "chatter": -0.98,
        "unknown": -0.41,
    },
    "keywords": {
        "shared": 3.81,
        "rarity": 2.5,
        "identifier": 0.95,
        "chatter": -0.87,
        "unknown": -1.0,
    },
}

# The weighted sum that a memory must reach among this many.
SIZES = (36, 300, 2500, 100_000)
BARS: dict[str, tuple[float, ...]] = {
    "words": (4.6, 6.4, 7.9, 10.9),
    "sentences": (4.2, 6.3, 7.4, 10.7),
    "keywords": (4.1, 6.2, 7.2, 8.5),
}
