"""The test of relevance: whether a memory bears on a query at all, whatever else was found."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bethink import Evidence
from bethink.contracts.embedding import Floats
from bethink_plugins.memory.indexing.calibration import Calibration
from bethink_plugins.memory.search.query import Query
from bethink_plugins.memory.search.relevance_weights import BARS, SIZES, WEIGHTS
from bethink_support.languages.detection import is_english
from bethink_support.terms import stem
from bethink_support.topics import topic_of

Measure = NDArray[np.floating]
Flags = NDArray[np.bool_]

# What a memory gets if it just reaches the bar, and how fast the odds change from there.
_AT_THE_BAR = 0.6
_STEEPNESS = 0.5
_SLOPE_BEYOND_THE_SIZES = 0.5
_FEWEST_RIVALS = 6
# Of many commits and turns, few are worth telling again, so at each size they need this much more.
_MORE_FROM_HISTORY = (0, 0.7, 1.5, 0.5)
# In a small store every word is rare, so it counts as if it had this many more memories.
_UNSEEN_MEMORIES = 300
# By the number of terms in the query's topic. A vague query is close to all manner of texts.
_TRUST_BY_TERMS = (0.2, 0.7, 0.85, 1)
_NARROW_TOPIC = 2
# With no model to ask, one shared word of many is more often an accident than not.
_STRAY_WORD = 2
_FULL_MATCH = 0.7
_RARITY_OF_A_NAME = (1.5, 0.8, 0.75, 1.3)
_MARGIN_OF_A_NAME = 0.5
# It has at most one routine word that the memory lacks.
_CHATTER_OF_A_BRIEF_QUERY = 0.75
# The cosine of a word with the closest word of an unrelated text, in standard deviations.
_CHANCE_WORD_MATCH = 3.2
_NEAR_IN_MEANING = 3


class WordMatches(NamedTuple):
    words: list[str]
    weights: Floats
    # A row a memory, and a column a word.
    cosines: Floats


@dataclass(eq=False)
class Measurer:
    query: Query
    # None without a model that reads the query's language.
    calibration: Calibration | None

    def measure(self, evidence: Evidence, words: WordMatches | None) -> dict[str, Measure]:
        """None of them depends on the other candidates."""
        topical, held = self._topical, evidence.term_matches.clip(0, _FULL_MATCH) / _FULL_MATCH
        is_identifier = [term.text in self.query.identifiers for term in self.query.terms]
        unknown = math.log1p((topical & (self._frequencies == 0)).sum())
        is_stray = (np.count_nonzero(held * topical, axis=1) == 1) & (topical.sum() > _NARROW_TOPIC)
        # Other languages' forms and compounds often fail to meet, so what is missing says less.
        english = is_english(self.query.text)

        measures = {
            "shared": np.log1p(held @ topical),
            "rarity": np.sqrt(evidence.term_matches @ (self._rarities * topical)),
            "identifier": (held * self._rarities * is_identifier).max(axis=1, initial=0),
            "chatter": np.log1p((1 - held) @ ~topical),
            "unknown": np.full(len(held), unknown if english else unknown / 2),
            "stray": is_stray * float(english),
        }
        if self.calibration:
            measures |= self._by_the_model(evidence, words, self.calibration)

        return measures | {"named": self._named(evidence, measures)}

    def _named(self, evidence: Evidence, measures: dict[str, Measure]) -> Measure:
        """For a brief query such as "fix slugify", the topic's rarity if the memory has it all."""
        has_it_all = (evidence.term_matches[:, self._topical] > 0).all(axis=1)
        is_brief = measures["chatter"] <= _CHATTER_OF_A_BRIEF_QUERY
        if self.calibration:
            mean, deviation, _ = self.calibration
            agrees = evidence.cosines >= mean + _NEAR_IN_MEANING * deviation
        else:
            agrees = measures["chatter"] == 0

        fits = has_it_all & is_brief & (agrees | (measures["identifier"] > 0))
        rarity = self._rarities @ self._topical if topic_of(self.query.text) else 0
        is_unique = self._frequencies[self._topical].tolist() == [1] and rarity > 0
        return np.asarray(fits * (_RARITY_OF_A_NAME[-1] if is_unique else rarity), float)

    def _by_the_model(
        self, evidence: Evidence, words: WordMatches | None, calibration: Calibration
    ) -> dict[str, Measure]:
        """In standard deviations from chance, so that one set of weights serves every model."""
        trust = _TRUST_BY_TERMS[min(self._topical.sum(), len(_TRUST_BY_TERMS) - 1)]
        mean, deviation, _ = calibration
        measures: dict[str, Measure] = {"meaning": trust * (evidence.cosines - mean) / deviation}

        if words:
            closeness = (words.cosines - mean) / deviation - _CHANCE_WORD_MATCH
            weights = words.weights * list(map(self._names_a_topic, words.words))
            measures["words"] = trust * closeness @ weights / (weights.sum() + words.weights.mean())

        return measures

    def _names_a_topic(self, word: str) -> bool:
        return bool(topic_of(word)) or stem(word) in self.query.topic

    @cached_property
    def _topical(self) -> Flags:
        return np.array([term.text in self.query.topic for term in self.query.terms], bool)

    @cached_property
    def _frequencies(self) -> Measure:
        return np.array([term.frequency for term in self.query.terms], float)

    @cached_property
    def _rarities(self) -> Measure:
        """From 0 for a term that every memory has, to about 1 for a term that only one has."""
        size = self.query.documents + _UNSEEN_MEMORIES
        return np.asarray(np.log(size / (self._frequencies + 0.5).clip(0, size)) / math.log(size))


def log_odds(
    measures: dict[str, Measure], embedded: Flags, rivals: Measure, is_history: Flags
) -> Floats:
    """`rivals` has, for each memory, how many others might as well have matched by chance."""
    margin = _margin("keywords", measures, rivals)
    margin -= _STRAY_WORD * measures["stray"] * (measures["identifier"] == 0)

    if "meaning" in measures:
        with_model = _margin("words" if "words" in measures else "sentences", measures, rivals)
        margin = np.where(embedded, with_model, margin)

    sizes = np.log(rivals.clip(1))
    margin -= is_history * np.interp(sizes, np.log(SIZES), _MORE_FROM_HISTORY)

    # A few words cannot add up to the bar of a large store, but they can name something rare in it.
    is_named = measures["named"] >= np.interp(sizes, np.log(SIZES), _RARITY_OF_A_NAME)
    margin = np.where(is_named, margin.clip(_MARGIN_OF_A_NAME), margin)

    return np.asarray(math.log(_AT_THE_BAR / (1 - _AT_THE_BAR)) + _STEEPNESS * margin)


def _margin(mode: str, measures: dict[str, Measure], rivals: Measure) -> Measure:
    """The more memories there are, the better the best match that chance alone will give."""
    sizes, fitted = np.log(rivals.clip(_FEWEST_RIVALS)), np.log(SIZES)
    beyond = sizes - sizes.clip(fitted[0], fitted[-1])
    bar = np.interp(sizes, fitted, BARS[mode]) + _SLOPE_BEYOND_THE_SIZES * beyond

    return np.asarray(sum(weight * measures[name] for name, weight in WEIGHTS[mode].items()) - bar)
