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
_NUMBER = re.compile(r"\d+")


class Text(NamedTuple):
    words: frozenset[str]
    # Such as a permalink. One in common makes a pair, whatever the words.
    permanent_names: frozenset[str] = frozenset()
    # Of its file, or its key.
    name: str = ""

    @classmethod
    def of(
        cls, memories: Sequence[Memory], permanent_keys: Iterable[str] = (), name: str = ""
    ) -> "Text":
        names = (
            f"{key}={value}"
            for key in permanent_keys
            for each in memories
            if (value := each.metadata.get(key))
        )
        return cls(_words(" ".join(each.content for each in memories)), frozenset(names), name)


def are_versions(old: str, new: str) -> bool:
    return _score(Text(_words(old)), Text(_words(new)), frozenset()) >= _LEAST_SIMILARITY


def pair(
    gone: Mapping[str, Text], come: Mapping[str, Text], others: Sequence[Text] = ()
) -> dict[str, str]:
    """From a key of the first to a key of the second. The most similar are paired first."""
    template = _template([*gone.values(), *come.values(), *others])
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
        scored += [(_score(text, come[new], template), old, new) for new in {*likely, *named}]

    pairs: dict[str, str] = {}
    taken = set()

    for score, old, new in sorted(scored, reverse=True):
        if score >= _LEAST_SIMILARITY and old not in pairs and new not in taken:
            pairs[old] = new
            taken.add(new)

    return pairs


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold()))


def _template(texts: list[Text]) -> frozenset[str]:
    """The words that most texts have, and more than the two versions of one."""
    counts = Counter(word for text in texts for word in text.words)
    return frozenset(word for word, count in counts.items() if count > max(2, len(texts) / 2))


def _score(old: Text, new: Text, template: frozenset[str]) -> float:
    before, after = old.words - template, new.words - template
    is_same = bool(old.words) and old.words == new.words
    shared = 1 if is_same else 2 * len(before & after) / (len(before) + len(after) or 1)

    if not old.permanent_names.isdisjoint(new.permanent_names):
        return 2 + shared

    # Such as the notes of two days.
    is_next_of_a_series = old.name != new.name and _NUMBER.split(old.name) == _NUMBER.split(
        new.name
    )
    return 0 if is_next_of_a_series and not is_same else shared
