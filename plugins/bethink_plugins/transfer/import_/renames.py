"""Pairs what has left a source with what has come, by the words that they share."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from bethink import Memory

# The share of their words that two versions of one text have in common.
_LEAST_SIMILARITY = 0.6
# A word that more texts have than this proposes no pair, which keeps the cost linear.
_COMMON = 50
_MOST_PROPOSED = 10
# Scripts without spaces count by the character.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|\w+")


class Text(NamedTuple):
    words: frozenset[str]
    # Such as a permalink. One in common makes a pair, whatever the words.
    permanent_names: frozenset[str] = frozenset()

    @classmethod
    def of(cls, memories: Sequence[Memory], permanent_keys: Iterable[str] = ()) -> "Text":
        words = (word for each in memories for word in _WORD.findall(each.content.casefold()))
        names = (
            f"{key}={value}"
            for key in permanent_keys
            for each in memories
            if (value := each.metadata.get(key))
        )
        return cls(frozenset(words), frozenset(names))


def pair(gone: Mapping[str, Text], come: Mapping[str, Text]) -> dict[str, str]:
    """From a key of the first to a key of the second. The most similar are paired first."""
    holders = defaultdict(list)
    for key, text in come.items():
        for feature in text.words | text.permanent_names:
            holders[feature].append(key)

    scored = []
    for old, text in gone.items():
        proposed: Counter[str] = Counter()
        for word in text.words:
            proposed.update(holders[word] if len(holders[word]) <= _COMMON else ())

        likely = sorted(proposed, key=lambda new: (-proposed[new], new))[:_MOST_PROPOSED]
        named = [new for name in text.permanent_names for new in holders[name][:_COMMON]]
        scored += [(_score(text, come[new]), old, new) for new in {*likely, *named}]

    pairs: dict[str, str] = {}
    taken = set()

    for score, old, new in sorted(scored, reverse=True):
        if score >= _LEAST_SIMILARITY and old not in pairs and new not in taken:
            pairs[old] = new
            taken.add(new)

    return pairs


def _score(old: Text, new: Text) -> float:
    shared = 2 * len(old.words & new.words) / (len(old.words) + len(new.words) or 1)
    return shared + (0 if old.permanent_names.isdisjoint(new.permanent_names) else 2)
