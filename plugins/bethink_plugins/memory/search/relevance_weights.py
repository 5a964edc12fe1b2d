"""The relevance test's numbers, as contrib/benchmarks/tune_relevance.py fits them."""

# For an embedder that gives vectors for words too, only for whole texts, or none.
WEIGHTS: dict[str, dict[str, float]] = {
    "words": {"meaning": 0.96, "words": 0.65, "shared": 1.96, "identifier": 1.9, "chatter": -0.85},
    "sentences": {
        "meaning": 1.08,
        "shared": 2.75,
        "identifier": 1.53,
        "chatter": -0.97,
        "unknown": -0.4,
    },
    "keywords": {
        "shared": 3.81,
        "rarity": 2.5,
        "identifier": 0.95,
        "chatter": -0.87,
        "unknown": -0.99,
    },
}

# The weighted sum that a memory must reach among this many.
SIZES = (36, 300, 2500, 100_000)
BARS: dict[str, tuple[float, ...]] = {
    "words": (4.6, 6.5, 8.0, 10.9),
    "sentences": (4.2, 6.5, 7.6, 10.7),
    "keywords": (4.1, 6.5, 7.3, 8.5),
}
