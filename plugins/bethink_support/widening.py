"""How much wider a search must look in a large store, where more resemble the right one."""

_SMALL_STORE = 3000


def widening(memories: int) -> float:
    """1 for a small store, 1.4 for 100,000 memories, and 1.8 for a million."""
    return float(max(memories / _SMALL_STORE, 1) ** 0.1)
