"""Finds the options that an answer offers, so that "take the first one" can be resolved."""

import re
from itertools import pairwise

from bethink_support.agents.conversation import is_question
from bethink_support.sentences import is_code, sentences

_MARK = re.compile(
    r"^(?P<before>[ \t>#*_|-]*+)(?:(?:option|approach|alternative|plan)\s+(?P<named>\d|[a-e])\b"
    r"|\(?(?P<listed>\d|[a-e])(?:[.)](?!\w)| \|))"
    r"|(?<=\s)(?:\*\*)?(?:option (?P<inline>\d|[a-e])\b"
    r"(?=\W{0,4}(?:[:\u2013\u2014(-]|is\b|would\b))"
    r"|\(?(?P<bracketed>\d|[a-e])\))"
    r"|(?:^|(?<=[.:;] ))(?:the )?(?P<ordinal>first|second|third)(?:,| (?:option |way )?is\b)",
    re.IGNORECASE | re.MULTILINE,
)
_ORDINALS = ["first", "second", "third"]
_BULLET = re.compile(r"^[-*\u2022] ", re.MULTILINE)
_OFFER = re.compile(
    r"\b(?:options|ways|approaches|alternatives|choices|candidates|either|which|should (?:i|we)"
    r"|(?:you|we|i) (?:could|can)|(?:do|would) you (?:want|prefer|like|rather))\b",
    re.IGNORECASE,
)
_STEPS = re.compile(r"\b(?:steps|remaining|left|to[ -]?do|changed|findings)\b", re.IGNORECASE)
_OR = re.compile(r",? or ")
_RECOMMENDATION = re.compile(
    r"\b(?:recommend|suggest|i(?:'d| would) (?:go|pick|choose|lean|use|take|start)"
    r"|i (?:prefer|lean)|my (?:pick|vote|preference)|go with"
    r"|(?:best|better) (?:fit|choice|option|bet))",
    re.IGNORECASE,
)
_LEAD_IN = 160


def is_recommendation(sentence: str) -> bool:
    return bool(_RECOMMENDATION.search(sentence.replace("\u2019", "'")))


def untagged(option: str) -> str:
    """Without the marks of a heading or bullet, or "(Recommended)"."""
    return re.sub(r"(?i)^(?:#+|[-*\u2022]) | ?\(recommended\)", "", option)


def options_in(answer: str) -> list[str]:
    """Each is a part of the answer, and ends before any recommendation."""
    if starts := _numbered(answer) or _bulleted(answer):
        return [_option(answer[start:end]) for start, end in pairwise([*starts, len(answer)])]

    offers = (s for s in reversed(sentences(answer)) if _OFFER.search(s) and not is_code(s))
    return next((parts for s in offers if len(parts := _OR.split(s.strip())) > 1), [])


def _numbered(answer: str) -> list[int]:
    """Where the items of the list start that is most like a choice."""
    runs: list[tuple[str, list[int]]] = []
    latest: dict[str, list[int]] = {}

    for mark in _MARK.finditer(answer):
        # A list inside an option has another style than the options.
        style = "option" if mark["named"] or mark["inline"] else mark["before"] or ""
        number = _number(mark[mark.lastgroup or 0].lower())
        if number == 1:
            latest[style] = []
            runs.append((style, latest[style]))
        if style in latest and number == len(latest[style]) + 1:
            latest[style].append(mark.start())

    def rank(run: tuple[str, list[int]]) -> tuple[bool, ...]:
        style, starts = run
        return style == "option", "#" in style, _is_offered(answer, starts[0]), not style.isspace()

    lists = [run for run in reversed(runs) if len(run[1]) > 1 and not _is_steps(answer, *run)]
    return max(lists, key=rank)[1] if lists else []


def _bulleted(answer: str) -> list[int]:
    starts: list[int] = []

    for bullet in _BULLET.finditer(answer):
        if starts and re.search(r"\n[^\s*\u2022-]", answer[starts[-1] : bullet.start()]):
            break
        if starts or _is_offered(answer, bullet.start()):
            starts.append(bullet.start())

    return starts if len(starts) > 1 else []


def _is_offered(answer: str, start: int) -> bool:
    return bool(_OFFER.search(_lead_in(answer, start)))


def _is_steps(answer: str, style: str, starts: list[int]) -> bool:
    """To take one of these turns no other down."""
    is_announced = _STEPS.search(_lead_in(answer, starts[0]))
    return bool(is_announced) and style != "option" and not _is_offered(answer, starts[0])


def _lead_in(answer: str, start: int) -> str:
    return answer[max(start - _LEAD_IN, 0) : start].rstrip().rpartition("\n")[2]


def _number(label: str) -> int:
    if label in _ORDINALS:
        return _ORDINALS.index(label) + 1

    return int(label) if label.isdigit() else ord(label) - ord("a") + 1


def _option(text: str) -> str:
    said = sentences(text)
    kept, is_heading = said[:1], said[0].startswith("#") or said[0].rstrip().endswith("**")

    for sentence in said[1:]:
        is_apart = kept[-1].endswith("\n\n") and not (is_heading and len(kept) == 1)
        if is_apart or is_recommendation(sentence) or is_question(sentence):
            break
        kept.append(sentence)

    return "".join(kept).strip()
