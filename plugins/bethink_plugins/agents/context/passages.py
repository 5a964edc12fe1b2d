"""Fits text into a size by leaving out its least useful sentences."""

import math
import re
from collections import Counter
from collections.abc import Sequence, Set
from typing import NamedTuple

from bethink_plugins.agents.context.quotes import quoted_size
from bethink_support.agents.conversation import terms_of
from bethink_support.sentences import is_code, sentences

_GAP = "\u2026"
# What quoting and the mark of a gap add to a sentence.
_OVERHEAD = 4
_MARGIN = 16
_SCRAP = 150
_WRAPPED = re.compile(r"[\w,;)'\"]\r?\n\Z")
_NEW_LINE = re.compile(r"\s*(?:[-*#>|`\u2022]|\d+[.)]\s|[A-Z][a-z]*[: ])|\s{2}")
_CONCLUSIVE = re.compile(
    r"\b(?:because|cause[ds]?|reason|instead|must|never|always|only|except|decided|chose|settled"
    r"|agreed|turns? out|the fix|so that|important|careful|do not|don't|cannot|can't)\b",
    re.IGNORECASE,
)


class Sentence(NamedTuple):
    text: str
    # Those of more worth are kept first. One of none is never shown.
    worth: float


class Passage(NamedTuple):
    label: str
    sentences: Sequence[Sentence]


def relevance(texts: Sequence[str], terms: Set[str]) -> list[float]:
    """From 0 to 1. A term counts for less, the more of the texts have it."""
    shared = [terms_of(text) & terms for text in texts]
    counts = Counter(term for each in shared for term in each)
    weights = [sum(1 / math.sqrt(counts[term]) for term in each) for each in shared]
    most = max(weights, default=0) or 1

    return [weight / most for weight in weights]


def unwrapped(text: str) -> list[str]:
    """The sentences, with those that were wrapped over several lines whole."""
    whole: list[str] = []

    for piece in sentences(text):
        if whole and _WRAPPED.search(whole[-1][-4:]) and not _NEW_LINE.match(piece):
            whole[-1] += piece
        else:
            whole.append(piece)

    return whole


def weighed(text: str, terms: Set[str], base: float, matched: str = "") -> list[Sentence]:
    """Each is worth `base`, and more for coming early, for the terms and for drawing a conclusion.

    `matched` is the part of a long text that a search found, perhaps by meaning alone.
    """
    texts = unwrapped(text)
    fits = relevance(texts, terms)

    def worth(place: int) -> float:
        # The sentence after the one that names the subject often holds the point.
        fit = max(fits[place], 0.6 * fits[place - 1] if place else 0)
        fit += 0.4 * (texts[place].strip() in matched)
        is_conclusive = terms and not is_code(texts[place]) and _CONCLUSIVE.search(texts[place])
        return base + 2 * fit + 0.7 * bool(is_conclusive) + 0.8 / (place + 1)

    return [Sentence(each, worth(place)) for place, each in enumerate(texts)]


def whole_size(passages: Sequence[Passage]) -> int:
    return quoted_size(fitted(passages, math.inf))


def fitted(passages: Sequence[Passage], room: float) -> str:
    """If not even one sentence fits, the best is given whole, for its quotation to cut."""
    places = [(p, s) for p, each in enumerate(passages) for s in range(len(each.sentences))]
    places = [(p, s) for p, s in places if passages[p].sentences[s].worth > 0]
    places.sort(key=lambda place: -passages[place[0]].sentences[place[1]].worth)

    if quoted_size(text := _joined(passages, places)) + _MARGIN <= room:
        return text

    kept: list[tuple[int, int]] = []
    left, labelled = room - _MARGIN, set[int]()

    for p, s in places:
        label = "" if p in labelled else f"{passages[p].label}: \n"
        cost = quoted_size(label + passages[p].sentences[s].text) + _OVERHEAD - 2
        if cost <= left:
            kept.append((p, s))
            labelled.add(p)
            left -= cost
        elif left < _SCRAP:  # so that no scrap takes the place of something better
            break

    return _joined(passages, kept or places[:1])


def _joined(passages: Sequence[Passage], kept: list[tuple[int, int]]) -> str:
    shown, lines = set(kept), []

    for p, (label, its_sentences) in enumerate(passages):
        text = ""
        for s, sentence in enumerate(its_sentences):
            if (p, s) in shown:
                text += "\n" if is_code(sentence.text) and text[-1:] not in "\n" else ""
                text += sentence.text
            elif not text.endswith(f"{_GAP} "):
                text += f"{_GAP} "

        # A gap at the end needs no line of its own, unless that would be a fence's.
        if text.endswith(f"\n{_GAP} ") and not text.rstrip(f"{_GAP} \n").endswith(("```", "~~~")):
            text = f"{text[:-2].rstrip()} {_GAP}"

        if text.strip(f"{_GAP} "):
            start = f"{label}:\n" if is_code(text) else f"{label}: "
            lines.append((start if label else "") + text.strip())

    return "\n".join(lines)
