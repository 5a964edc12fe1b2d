"""Turns text into index terms, the same way for every database."""

import re
import threading
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import Stemmer

from bethink_support.languages.detection import function_words, is_among
from bethink_support.languages.folding import POINTS, fold, normalised
from bethink_support.languages.stemming import stem_by_script
from bethink_support.languages.unspaced import UNSPACED, characters, pairs, telling_pairs
from bethink_support.languages.words import OF_OTHER_SCRIPTS
from bethink_support.phrases import STOP_WORDS

# Raise this with any change to the terms that a text gives: stores then rebuild their index.
VERSION = 2

_LONGEST_TERM = 64
_LONGEST_CACHED = 64

# Accents, vowel points and Indic vowel signs are part of a word, though \w does not match them.
_LETTER = rf"(?:[^\W{UNSPACED}]|[\u0300-\u036f{POINTS}\u0900-\u0963\u0966-\u0dff])"
_CHUNK = re.compile(
    rf"[{UNSPACED}]+"
    rf"|(?:(?<![\w-])--?)?{_LETTER}++(?:(?:[./\\'\u2019-]|::?){_LETTER}++)*+(?:(?:\+\+|#)(?!\w))?"
    r"|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_JOINER = re.compile(r"[./\\:-]+")
_PATH_SEPARATOR = re.compile(r"[/\\:]+")
_PART_BOUNDARY = re.compile(
    r"_+|(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
    r"|(?<=[A-Za-z]{3})(?=[0-9]+$)|(?<=^[A-Z])(?=[0-9]{3,}$)|(?<=^[A-Z]{2})(?=[0-9]{3,}$)"
)
_APOSTROPHE = re.compile("['\u2019]")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$")
# French and Italian join an article to its noun, as in "l'image".
_ELISION = re.compile(r"^(?:[cdjlmnst]|qu|un|(?:a|da|de|ne|su)ll)'(?=[aeiouh][a-z]{2})")

# Stemmers leave these alone, so "bought" would never meet "buy".
_IRREGULAR = dict(
    pair.split(":")
    for pair in """
    ate:eat became:become began:begin begun:begin bought:buy broke:break broken:break
    brought:bring built:build came:come caught:catch children:child chose:choose chosen:choose
    drawn:draw drew:draw driven:drive drove:drive eaten:eat felt:feel flew:fly flown:fly
    forgot:forget forgotten:forget found:find froze:freeze frozen:freeze gave:give given:give
    gone:go got:get gotten:get grew:grow grown:grow heard:hear held:hold hid:hide hidden:hide
    indices:index kept:keep knew:know known:know lost:lose made:make meant:mean men:man met:meet
    paid:pay ran:run said:say sang:sing saw:see seen:see sent:send shown:show slept:sleep
    sold:sell spent:spend spoke:speak spoken:speak taken:take taught:teach thought:think
    threw:throw thrown:throw told:tell took:take understood:understand went:go women:woman
    won:win wore:wear written:write wrote:write
    """.split()
)

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


class Chunk(NamedTuple):
    """One word, identifier, path or flag."""

    parts: tuple[str, ...]
    wholes: tuple[str, ...] = ()
    # Terms that are stored, but that a query does not ask for.
    extras: tuple[str, ...] = ()
    # Terms that are stored, and that a query asks for only when it has nothing else.
    fillers: tuple[str, ...] = ()


def stem(word: str) -> str:
    return _stem(word) if len(word) > _LONGEST_CACHED else _stem_cached(word)


def _stem(word: str) -> str:
    if not word.isascii() and (stemmed := stem_by_script(_APOSTROPHE.sub("", word))):
        return stemmed[:_LONGEST_TERM]

    word = fold(word)
    if "'" in word:
        word = _ELISION.sub("", _CLITIC.sub("", word)).replace("'", "")
    word = word[:_LONGEST_TERM]

    with _stemmer_lock:
        return str(_stemmer.stemWord(_IRREGULAR.get(word, word)))


def chunks(text: str) -> Iterator[Chunk]:
    return map(_chunk, _split(text))


def telling_terms(text: str) -> list[str]:
    """A text's terms in order, each once, without the function words of its language."""
    words = list(dict.fromkeys(_split(text)))
    if empty := function_words(text):
        words = [word for word in words if not is_among(word, empty)]

    found = (term for chunk in map(_chunk, words) for term in chunk.parts + chunk.wholes)
    return [term for term in dict.fromkeys(found) if term not in STOP_TERMS]


def count_terms(text: str) -> Counter[str]:
    """Every term to store for a text, in order of first appearance."""
    counts: Counter[str] = Counter()

    for found, times in Counter(_split(text)).items():
        chunk = _chunk(found)
        for term in chunk.parts + chunk.wholes + chunk.fillers + chunk.extras:
            counts[term] += times

    return counts


def _split(text: str) -> Iterator[str]:
    return map(itemgetter(0), _CHUNK.finditer(normalised("NFKC", text)))


def _chunk(found: str) -> Chunk:
    return _analyse(found) if len(found) > _LONGEST_CACHED else _analyse_cached(found)


def _analyse(chunk: str) -> Chunk:
    if _IS_UNSPACED.match(chunk):
        return _analyse_unspaced(chunk)

    parts: list[str] = []
    wholes: list[str] = []

    for name in _JOINER.split(chunk):
        pieces = [piece for piece in _PART_BOUNDARY.split(name) if piece]
        parts += filter(None, map(stem, pieces))

        if len(pieces) > 1:
            # Without separators, getUserById and get_user_by_id are one term.
            wholes.append(stem("".join(pieces)))

    for compound in dict.fromkeys([chunk, _PATH_SEPARATOR.split(chunk)[-1]]):
        if _JOINER.search(compound):
            wholes.append(fold(compound).replace("'", "").replace("\\", "/")[-_LONGEST_TERM:])

    if parts and OF_OTHER_SCRIPTS.issuperset(parts):
        return Chunk(tuple(parts), fillers=tuple(wholes))

    return Chunk(tuple(parts), tuple(wholes))


def _analyse_unspaced(run: str) -> Chunk:
    """Every pair and every character is stored, so a word is found whatever surrounds it."""
    parts = tuple(telling_pairs(run))
    telling = set(parts)
    fillers = tuple(pair for pair in pairs(run) if pair not in telling)
    known = telling.union(fillers)
    extras = tuple(each for each in characters(run) if each not in known)

    return Chunk(parts, extras=extras, fillers=fillers)


_stem_cached = lru_cache(maxsize=5000)(_stem)
_analyse_cached = lru_cache(maxsize=20_000)(_analyse)

# Stored like any term, but a query uses them only when it has nothing else.
STOP_TERMS = frozenset(map(stem, STOP_WORDS)) | OF_OTHER_SCRIPTS
