"""Reads a query as weighted terms. There is no query syntax, so there are no syntax errors."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bethink_plugins.memory.indexing.keywords import KeywordIndex
from bethink_support.languages.unspaced import UNSPACED
from bethink_support.terms import chunks, stem, telling_terms
from bethink_support.topics import topic_asked_for

LONGEST_QUERY = 8000

_MAX_TERMS = 48
_LONGEST_WORD = 60
_UNSPACED = re.compile(f"[{UNSPACED}]")
_EDGE_PUNCTUATION = ".,;:!?()[]{}<>\"'`*"

# In a short query any word may be unfinished; in a longer one, only a word that matches nothing.
_SHORT_QUERY = 3
_SHORTEST_PREFIX = 3
_COMPLETIONS = 12
_COMPLETION_SHARE = 0.6
_SHORTEST_STEM = 5


@dataclass
class QueryTerm:
    text: str
    weight: float = 1.0
    # The stored terms that count as this one: each one's share of a full match, and frequency.
    forms: dict[str, tuple[float, int]] = field(default_factory=dict)

    @property
    def frequency(self) -> int:
        return sum(frequency for _, frequency in self.forms.values())


class Query:
    def __init__(
        self, text: str, keywords: KeywordIndex, spaces: list[int], *, by_date: bool = True
    ) -> None:
        self.text = text[:LONGEST_QUERY]
        # Whether a day that it names finds that day's memories.
        self.by_date = by_date
        self._keywords = keywords
        self.totals = keywords.totals(spaces)
        self.documents = sum(totals.documents for totals in self.totals.values())

        wanted = telling_terms(self.text) or _all_terms(self.text)
        self._frequencies = keywords.frequencies(self.totals, wanted)

        terms = [self._term(text, complete=len(wanted) <= _SHORT_QUERY) for text in wanted]
        # Of a very long query, the rarest terms that are stored at all.
        terms.sort(key=lambda term: (not term.frequency, -term.weight))
        self.terms = terms[:_MAX_TERMS]

    @cached_property
    def named(self) -> frozenset[str]:
        return frozenset(term.text for term in self.terms)

    @cached_property
    def topic(self) -> frozenset[str]:
        return topic_asked_for(self.text)

    @cached_property
    def identifiers(self) -> frozenset[str]:
        """The terms that stand for a whole name or path, such as `get_user` or `src/cart.py`."""
        return frozenset(term for chunk in chunks(self.text) for term in chunk.wholes)

    def words_for(self, terms: Iterable[str]) -> list[str]:
        """As they were typed, for those of the terms that name its topic."""
        words = (self._typed.get(term) for term in terms if term in self.topic)
        return list(dict.fromkeys(filter(None, words)))

    @cached_property
    def _typed(self) -> dict[str, str]:
        return {
            # Where no spaces separate the words, a term is as near as one can get.
            term: word if len(word) <= _LONGEST_WORD and not _UNSPACED.search(word) else term
            for word in reversed(words_as_typed(self.text))
            for chunk in chunks(word)
            for term in chunk.parts + chunk.wholes
        }

    @property
    def mean_length(self) -> float:
        length = sum(totals.length for totals in self.totals.values())
        return max(length / max(self.documents, 1), 1)

    def idf(self, frequency: int) -> float:
        frequency = min(frequency, self.documents)
        return math.log(1 + (self.documents - frequency + 0.5) / (frequency + 0.5))

    def idf_of(self, words: Sequence[str]) -> list[float]:
        stems = [stem(word) for word in words]
        if unknown := [term for term in stems if term not in self._frequencies]:
            self._frequencies.update(self._keywords.frequencies(self.totals, unknown))

        return [self.idf(self._frequencies[term]) for term in stems]

    def _term(self, text: str, *, complete: bool) -> QueryTerm:
        frequency = self._frequencies[text]
        term = QueryTerm(text, forms={text: (1.0, frequency)})

        if (complete or not frequency) and len(text) >= _SHORTEST_PREFIX:
            others = self._keywords.frequencies(self.totals, self._variants(text, not frequency))
            term.forms.update({form: (_COMPLETION_SHARE, n) for form, n in others.items() if n})
            frequency = frequency or others.total()

        term.weight = self.idf(frequency)
        return term

    def _variants(self, text: str, unknown: bool) -> list[str]:
        index = self._keywords.text
        if index is None or not text.isalnum():
            return []

        longer = [t for space in self.totals for t in index.complete(space, text, _COMPLETIONS)]
        # "configura" has run past the stem of "configuration".
        shorter = [text[:-cut] for cut in (1, 2, 3, 4) if len(text) - cut >= _SHORTEST_STEM]

        return [t for t in dict.fromkeys(longer + (shorter if unknown else [])) if t != text]


def words_as_typed(text: str) -> list[str]:
    """Each once, without the punctuation around it."""
    return list(dict.fromkeys(word.strip(_EDGE_PUNCTUATION) for word in text.split()))


def _all_terms(text: str) -> list[str]:
    found = (term for chunk in chunks(text) for term in chunk.parts + chunk.wholes + chunk.fillers)
    return list(dict.fromkeys(found))
