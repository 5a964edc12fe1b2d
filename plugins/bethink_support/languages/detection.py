"""Tells English from other languages, by script and by function words."""

import re
from functools import lru_cache

from bethink_support.languages.folding import fold, normalised
from bethink_support.languages.unspaced import UNSPACED
from bethink_support.languages.words import ALSO_ENGLISH, OF_LATIN_SCRIPT
from bethink_support.phrases import STOP_WORDS

_READ = 2000
# Of the words of a text in some language, at least this share are its function words.
_LEAST_SHARE = 0.2
_ACCENTED_SHARE = 0.4

_FOREIGN = frozenset[str]().union(*OF_LATIN_SCRIPT.values())
_HINTS = frozenset(word for word in _FOREIGN - STOP_WORDS if len(word) > 1)
# One of these is evidence. It takes several of the other hints, as English text has them too.
_TELLING = frozenset(word for word in _HINTS - ALSO_ENGLISH if len(word) > 2)
_ENOUGH_HINTS = 4

# Turns ASCII into lower-case words, several times faster than a pattern would.
_BARE_WORDS = bytes(ord(c.lower() if c.isalpha() else " ") for c in map(chr, range(128))).ljust(256)
_QUOTED = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|\u201c[^\u201c\u201d\n]*\u201d|(?<!\w)'[^'\n]*'(?!\w)",
    re.DOTALL,
)
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u1f00-\u1fff]{2}")
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['\u2019-][^\W\d_]+)*")
_WITHIN_WORD = re.compile("['-]")
_PUNCTUATION = ".,;:!?\u00bf\u00a1()*\"'`\u00ab\u00bb\u201c\u201d\u201e\u2026"


def is_english(text: str) -> bool:
    """False only on evidence: code and bare names count as English, and quotations do not count."""
    return _read(text[:_READ]) is None


def function_words(text: str) -> frozenset[str]:
    """Those of the text's language, if that is evidently another one in Latin script."""
    return _read(text[:_READ]) or frozenset()


def is_among(word: str, vocabulary: frozenset[str]) -> bool:
    """Also true of "peux-tu" and "s'il", but not of "TODO" or "--des", which are names."""
    if len(word) > 1 and word.isupper():
        return False

    return vocabulary.issuperset(_WITHIN_WORD.split(fold(word)))


@lru_cache(maxsize=256)
def _read(text: str) -> frozenset[str] | None:
    """None for English; otherwise the function words to drop, if any."""
    if text.isascii() and not _may_be_foreign(text):
        return None

    text = normalised("NFKC", text)
    unquoted = _QUOTED.sub(" ", text)
    text = unquoted if _PLAIN_WORD.search(unquoted) else text

    tokens = _UNSPACED_RUN.sub(" ", text).split()
    latin = [token for token in tokens if not _OTHER_SCRIPT.search(token)]
    # About two characters make a word where there are no spaces.
    others = len(tokens) - len(latin) + sum(map(len, _UNSPACED_RUN.findall(text))) / 2
    words = _prose(latin)

    return frozenset() if others and others >= len(words) else _latin_language(words)


def _may_be_foreign(text: str) -> bool:
    """A quick look, which is all that most English gets."""
    found = _HINTS.intersection(text.encode().translate(_BARE_WORDS).decode().split())
    return len(found) >= _ENOUGH_HINTS or not _TELLING.isdisjoint(found)


def _prose(tokens: list[str]) -> list[str]:
    """The plain words, in lower case. Identifiers and names belong to no language."""
    words = []
    opens_sentence = True

    for token in tokens:
        word = token.strip(_PUNCTUATION)
        if opens_sentence:
            word = word[:1].lower() + word[1:]
        if word.islower() and _PLAIN_WORD.fullmatch(word):
            words.append(word)

        opens_sentence = token.endswith((".", "!", "?", ":"))

    return words


def _latin_language(words: list[str]) -> frozenset[str] | None:
    pieces = [piece for word in words for piece in _WITHIN_WORD.split(fold(word))]
    accented = sum(not word.replace("\u2019", "").isascii() for word in words)
    enough = 1 if accented else _ENOUGH_HINTS
    best, vocabulary = 0, frozenset[str]()

    for candidate in OF_LATIN_SCRIPT.values():
        own = [piece for piece in pieces if piece in candidate and piece not in STOP_WORDS]
        english = sum(piece in STOP_WORDS and piece not in candidate for piece in pieces)
        telling = sum(piece in _TELLING for piece in own)
        is_evident = telling or len(_HINTS.intersection(own)) >= enough

        if is_evident and len(own) > 2 * english and len(own) >= _LEAST_SHARE * len(pieces):
            # Neighbouring languages share words, so a short text may fit several equally well.
            if (score := len(own) + telling) > best:
                best, vocabulary = score, candidate
            elif score == best:
                vocabulary |= candidate

    if vocabulary:
        return vocabulary

    # A language that has no list here may still show itself by its letters.
    english = sum(piece in STOP_WORDS and piece not in _FOREIGN for piece in pieces)
    return frozenset() if not english and accented > _ACCENTED_SHARE * len(words) else None
