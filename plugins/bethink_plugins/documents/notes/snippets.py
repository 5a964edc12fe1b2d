"""The part of a note that matches a query, as HTML."""

import html
import re
import unicodedata
from bisect import bisect_left

import Stemmer

from bethink_support.languages.folding import normalised
from bethink_support.phrases import STOP_WORDS

_WORD = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]|[A-Z]?[a-z]+(?=[A-Z])|[^\W_\u3040-\u30ff\u3400-\u9fff]+"
)
_BEFORE, _LENGTH = 60, 220


def snippet(text: str, query: str) -> str:
    stemmer = Stemmer.Stemmer("english")

    def stem(word: str) -> str:
        letters = normalised("NFKD", word.casefold())
        return str(stemmer.stemWord("".join(c for c in letters if not unicodedata.combining(c))))

    words = _WORD.findall(query[:8000])
    wanted = set(map(stem, [word for word in words if word.lower() not in STOP_WORDS] or words))

    text = " ".join(text.split())
    marks = [(found.span(), s) for found in _WORD.finditer(text) if (s := stem(found[0])) in wanted]

    starts = [at for (at, _), _ in marks]

    def variety(at: int) -> int:
        near = marks[bisect_left(starts, at) : bisect_left(starts, at + _LENGTH - _BEFORE)]
        return len({s for _, s in near})

    centre = max(starts, key=variety, default=0)
    start = text.rfind(" ", max(centre - 2 * _BEFORE, 0), max(centre - _BEFORE, 0)) + 1
    start = max(start, centre - 2 * _BEFORE)
    end = max(text.find(" ", start + _LENGTH, start + _LENGTH + 30), start + _LENGTH)

    pieces, place = ["\u2026" if start > 0 else ""], start
    for (first, last), _ in marks:
        if start <= first and last <= end:
            pieces.append(html.escape(text[place:first], quote=False))
            pieces.append(f"<mark>{text[first:last]}</mark>")
            place = last

    pieces += [html.escape(text[place:end], quote=False), "\u2026" if end < len(text) else ""]
    return "".join(pieces).replace("</mark><mark>", "")
