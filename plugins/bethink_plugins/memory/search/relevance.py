"""The test of relevance: whether a memory bears on a query at all, whatever else was found."""

import math
from dataclasses import dataclass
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
_FITTED = np.log(SIZES)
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


class QueryTraits(NamedTuple):
    """Each array has an entry for each term."""

    topical: Flags
    # From 0 for a term that every memory has, to about 1 for a term that only one has.
    rarities: Measure
    identifier_rarities: Measure
    topic_size: int
    # What a brief query such as "fix slugify" is worth to a memory that has all of its topic.
    rarity_as_a_name: float
    unknown: float
    is_english: bool

    @classmethod
    def of(cls, query: Query) -> "QueryTraits":
        topical = np.array([term.text in query.topic for term in query.terms], bool)
        frequencies = np.array([term.frequency for term in query.terms], float)
        size = query.documents + _UNSEEN_MEMORIES
        rarities = np.log(size / (frequencies + 0.5).clip(0, size)) / math.log(size)

        rarity = float(rarities @ topical) if topic_of(query.text) else 0
        is_unique = frequencies[topical].tolist() == [1] and rarity > 0
        return cls(
            topical,
            rarities,
            rarities * [term.text in query.identifiers for term in query.terms],
            topic_size=int(topical.sum()),
            rarity_as_a_name=_RARITY_OF_A_NAME[-1] if is_unique else rarity,
            unknown=math.log1p((topical & (frequencies == 0)).sum()),
            is_english=is_english(query.text),
        )


@dataclass(eq=False)
class Measurer:
    query: Query
    # None without a model that reads the query's language.
    calibration: Calibration | None

    def __post_init__(self) -> None:
        self.traits = QueryTraits.of(self.query)

    def measure(self, evidence: Evidence, words: WordMatches | None) -> dict[str, Measure]:
        """None of them depends on the other candidates."""
        traits, topical = self.traits, self.traits.topical
        held = np.minimum(evidence.term_matches, _FULL_MATCH) / _FULL_MATCH
        is_stray = ((held[:, topical] > 0).sum(axis=1) == 1) & (traits.topic_size > _NARROW_TOPIC)
        # Other languages' forms and compounds often fail to meet, so what is missing says less.
        english, unknown = traits.is_english, traits.unknown

        measures = {
            "shared": np.log1p(held @ topical),
            "rarity": np.sqrt(evidence.term_matches @ (traits.rarities * topical)),
            "identifier": (held * traits.identifier_rarities).max(axis=1, initial=0),
            "chatter": np.log1p((1 - held) @ ~topical),
            "unknown": np.full(len(held), unknown if english else unknown / 2),
            "stray": is_stray * float(english),
        }
        if self.calibration:
            measures |= self._by_the_model(evidence, words, self.calibration)

        return measures | {"named": self._named(evidence, measures)}

    def _named(self, evidence: Evidence, measures: dict[str, Measure]) -> Measure:
        has_it_all = (evidence.term_matches[:, self.traits.topical] > 0).all(axis=1)
        is_brief = measures["chatter"] <= _CHATTER_OF_A_BRIEF_QUERY
        if self.calibration:
            mean, deviation, _ = self.calibration
            agrees = evidence.cosines >= mean + _NEAR_IN_MEANING * deviation
        else:
            agrees = measures["chatter"] == 0

        fits = has_it_all & is_brief & (agrees | (measures["identifier"] > 0))
        return np.asarray(fits * self.traits.rarity_as_a_name, float)

    def _by_the_model(
        self, evidence: Evidence, words: WordMatches | None, calibration: Calibration
    ) -> dict[str, Measure]:
        """In standard deviations from chance, so that one set of weights serves every model."""
        trust = _TRUST_BY_TERMS[min(self.traits.topic_size, len(_TRUST_BY_TERMS) - 1)]
        mean, deviation, _ = calibration
        measures: dict[str, Measure] = {"meaning": trust * (evidence.cosines - mean) / deviation}

        if words:
            closeness = (words.cosines - mean) / deviation - _CHANCE_WORD_MATCH
            weights = words.weights * list(map(self._names_a_topic, words.words))
            measures["words"] = trust * closeness @ weights / (weights.sum() + words.weights.mean())

        return measures

    def _names_a_topic(self, word: str) -> bool:
        return stem(word) in self.query.topic or bool(topic_of(word))


def log_odds(
    measures: dict[str, Measure], embedded: Flags, rivals: Measure, is_history: Flags
) -> Floats:
    """`rivals` has, for each memory, how many others might as well have matched by chance."""
    sizes = np.log(np.maximum(rivals, 1))
    margin: Measure = np.zeros(len(rivals))

    if "meaning" in measures:
        margin = _margin("words" if "words" in measures else "sentences", measures, sizes)
    if "meaning" not in measures or not embedded.all():
        by_keywords = _margin("keywords", measures, sizes)
        by_keywords -= _STRAY_WORD * measures["stray"] * (measures["identifier"] == 0)
        margin = np.where(embedded & ("meaning" in measures), margin, by_keywords)

    margin -= is_history * np.interp(sizes, _FITTED, _MORE_FROM_HISTORY)

    # A few words cannot add up to the bar of a large store, but they can name something rare in it.
    is_named = measures["named"] >= np.interp(sizes, _FITTED, _RARITY_OF_A_NAME)
    margin = np.where(is_named, np.maximum(margin, _MARGIN_OF_A_NAME), margin)

    return np.asarray(math.log(_AT_THE_BAR / (1 - _AT_THE_BAR)) + _STEEPNESS * margin)


def _margin(mode: str, measures: dict[str, Measure], sizes: Measure) -> Measure:
    """The more memories there are, the better the best match that chance alone will give."""
    sizes = np.maximum(sizes, math.log(_FEWEST_RIVALS))
    beyond = sizes - sizes.clip(_FITTED[0], _FITTED[-1])
    bar = np.interp(sizes, _FITTED, BARS[mode]) + _SLOPE_BEYOND_THE_SIZES * beyond

    values = np.array([measures[name] for name in WEIGHTS[mode]])
    return np.asarray(list(WEIGHTS[mode].values()) @ values - bar)
