"""Stems a word that is not in Latin script. Only its script is known, so that picks the rules."""
# ruff: noqa: RUF001

import re
import threading
from functools import cache

import Stemmer

from bethink_support.languages.folding import ACCENT, fold
from bethink_support.languages.words import OF_OTHER_SCRIPTS

_SCRIPT = re.compile(
    "(?P<greek>[\u0370-\u03ff])|(?P<cyrillic>[\u0400-\u04ff])|(?P<armenian>[\u0531-\u0587])"
    "|(?P<hebrew>[\u05d0-\u05ea])|(?P<arabic>[\u0620-\u06d3])|(?P<hindi>[\u0900-\u097f])"
    "|(?P<tamil>[\u0b80-\u0bff])"
)
_SHORTEST_STEM = 3

# Spelled the Russian way, most Ukrainian endings are ones that the Russian stemmer knows.
_AS_RUSSIAN = str.maketrans("іїєґё", "ииеге", "\u02bc")
_UKRAINIAN_ENDING = re.compile("(?<=...)(?:ої|ові|еві|ів|їв)$")

_HEBREW_FINALS = str.maketrans("ךםןףץ", "כמנפצ")
_HEBREW_ENDING = re.compile("(?<=..)(?:ים|ות|ה|ת)$|(?<=...)(?:אות|אה)$")
_HEBREW_PREFIXES = re.compile("^[והבכלמש]+(?=...)")
_HEBREW_ARTICLE = re.compile("^ה(?=..$)")

_ARABIC_ARTICLE = re.compile("^[وف]?(?:[بك]?ال|لل)(?=..)")
_ARABIC_ENDINGS = re.compile("(?<=...)(?:ها|ات|ان|ون|ين|ة|ه|ي|ا){1,3}$")
_ARABIC_PREFIXES = re.compile("^[وبل]+(?=...)")

_lock = threading.Lock()


def stem_by_script(word: str) -> str | None:
    """None if no rules are known for the script."""
    folded = fold(word)
    if not (script := _SCRIPT.search(folded)):
        return None
    if folded in OF_OTHER_SCRIPTS:
        return folded

    match script.lastgroup:
        case "cyrillic":
            # Folding would turn й into и, and the stemmer needs to tell them apart.
            stem = folded[: len(_cyrillic(ACCENT.sub("", word.casefold())))]
        case "greek":
            stem = _twice("greek", folded)
        case "hebrew":
            stem = _hebrew(folded)
        case "arabic":
            stem = _arabic(folded)
        case language:
            stem = _snowball(str(language), folded)

    # The stem of "тема" is spelled like the function word "тем", and must not be dropped with it.
    return f"{stem}_" if stem in OF_OTHER_SCRIPTS else stem


def _cyrillic(word: str) -> str:
    return _twice("russian", _UKRAINIAN_ENDING.sub("", word).translate(_AS_RUSSIAN))


def _twice(language: str, word: str) -> str:
    """One pass cuts "коммита" to "коммит", but "коммит" itself to "комм"."""
    once = _snowball(language, word)
    twice = _snowball(language, once)
    return twice if len(twice) >= _SHORTEST_STEM else once


def _hebrew(word: str) -> str:
    """A prefix cannot be told from a word's own first letter, so all forms lose both alike."""
    bare = _HEBREW_PREFIXES.sub("", _HEBREW_ENDING.sub("", word))
    return _HEBREW_ARTICLE.sub("", bare).translate(_HEBREW_FINALS)


def _arabic(word: str) -> str:
    """Snowball's stemmer gives many nouns one stem with the article and another without it."""
    return _ARABIC_PREFIXES.sub("", _ARABIC_ENDINGS.sub("", _ARABIC_ARTICLE.sub("", word)))


def _snowball(language: str, word: str) -> str:
    with _lock:
        return str(_stemmer(language).stemWord(word)) or word


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
