"""Drops what writers of one word differ in: case, accents and optional marks."""

import re
import unicodedata
from typing import Literal

ACCENT = re.compile("[\u0300-\u036f]")
# Vowel points of Hebrew and Arabic, which most writers leave out.
POINTS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u065f\u0670"

# Also Arabic's stretching stroke, Devanagari's dot below and Ukrainian's apostrophe.
_OPTIONAL = re.compile(f"[\u0300-\u036f{POINTS}\u0640\u093c\u02bc]")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "\u2019": "'"}
    # The Arabic and Persian forms of yeh and kaf, and Devanagari's two nasal signs.
    | {"\u0649": "\u064a", "\u06cc": "\u064a", "\u06a9": "\u0643", "\u0901": "\u0902"}
)
# Combining marks are among these. No real letter carries so many.
_MANY_MARKS = re.compile(r"((?:[^\w\x00-\x7f]|[\uff9e\uff9f]){32})")


def normalised(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """A long run of marks is taken in pieces, as Python sorts one in quadratic time."""
    if text.isascii():
        return text

    return "".join(unicodedata.normalize(form, piece) for piece in _MANY_MARKS.split(text))


def fold(text: str) -> str:
    """Drop case and accents."""
    if text.isascii():
        return text.lower()

    bare = _OPTIONAL.sub("", normalised("NFD", text.casefold()))
    return normalised("NFC", bare).translate(_PLAIN_LETTERS)
